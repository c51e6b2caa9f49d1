"""ROCKET's inner loops, in a form that LLVM turns into vector instructions."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def convolve(
    padded: np.ndarray,
    margin: int,
    weights: np.ndarray,
    biases: np.ndarray,
    shapes: np.ndarray,
    ramp: int,
) -> np.ndarray:
    """For each kernel, the mean of its outputs clipped to the ramp, and the largest output."""
    found = np.empty((len(biases), 2))
    outputs = np.empty(len(padded), np.float32)
    low, high = np.int32(-ramp), np.int32(ramp - 1)
    for kernel in range(len(biases)):
        length, dilation, padding = shapes[kernel]
        count = len(padded) - 2 * (margin - padding) - (length - 1) * dilation
        # Unsigned indices need no check for a negative one.
        at, step, end = np.uint64(margin - padding), np.uint64(dilation), np.uint64(count)
        first, bias = weights[kernel, 0], biases[kernel]
        for i in range(end):
            outputs[i] = bias + first * padded[at + i]
        for tap in range(1, length, 2):
            at += step + step
            one, other = weights[kernel, tap], weights[kernel, tap + 1]
            for i in range(end):
                outputs[i] += one * padded[at - step + i] + other * padded[at + i]
        total, most = np.int32(0), np.int32(-(2**31))
        for i in range(end):
            whole = np.int32(outputs[i])
            total = np.int32(total + min(max(whole, low), high))
            most = max(most, whole)
        found[kernel, 0], found[kernel, 1] = total / count, most
    return found

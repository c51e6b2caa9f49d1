/* The reference is in host/sideband/features/rocket.py. */
#include "rocket_kernels.h"
#include "sensor_spectrum.h"

#define RAMP (1 << ROCKET_RAMP_BITS)
#define MARGIN (SPECTRAL_BINS / 2)
#define LONGEST 11

/* Leaves the levels, scaled to unit variance and then to fixed point, between margins of zeros. */
static void normalise(float *values) {
    float *squares = values + SPECTRAL_BINS;
    for (int k = 0; k < SPECTRAL_BINS; k++)
        values[k] = 2.0f * decibels(values[k]);
    float mean = sensor_mean(values, SPECTRAL_BINS);
    for (int k = 0; k < SPECTRAL_BINS; k++)
        squares[k] = (values[k] - mean) * (values[k] - mean);
    float spread = __builtin_sqrtf(sensor_mean(squares, SPECTRAL_BINS));
    float scale =
        (1 << ROCKET_FRACTION_BITS) / (spread > ROCKET_LEAST_SPREAD ? spread : ROCKET_LEAST_SPREAD);
    for (int k = SPECTRAL_BINS; k--;)
        values[MARGIN + k] = (values[k] - mean) * scale;
    spectral_clear(values, MARGIN);
    spectral_clear(values + MARGIN + SPECTRAL_BINS, MARGIN);
}

/* Outputs that lie a dilation apart share all inputs but one, so those stay in registers. */
static inline __attribute__((always_inline)) void convolve(const float *series,
                                                           const float *numbers, int length,
                                                           int dilation, int count, float *out) {
    float bias = numbers[0], weights[LONGEST], inputs[LONGEST];
#pragma GCC unroll 11
    for (int tap = 0; tap < length; tap++)
        weights[tap] = numbers[1 + tap];
    int32_t total = 0, most = INT32_MIN;
    const float *end = series + count + (length - 1) * dilation;
    for (int first = 0; first < dilation && first < count; first++) {
        const float *next = series + first;
#pragma GCC unroll 11
        for (int tap = 0; tap < length - 1; tap++, next += dilation)
            inputs[tap] = *next;
        while (next < end) {
#pragma GCC unroll 11
            for (int oldest = 0; oldest < length; oldest++) {
                if (next >= end)
                    break;
                inputs[(oldest + length - 1) % length] = *next;
                next += dilation;
                float sums[2] = {bias, weights[0] * inputs[oldest]};
#pragma GCC unroll 11
                for (int tap = 1; tap < length; tap++)
                    sums[tap % 2] += weights[tap] * inputs[(oldest + tap) % length];
                int32_t output = (int32_t)(sums[0] + sums[1]);
                total += output < -RAMP ? -RAMP : output > RAMP - 1 ? RAMP - 1 : output;
                most = output > most ? output : most;
            }
        }
    }
    out[0] = 0.5f + (float)total / (float)(2 * RAMP * count);
    out[1] = (float)most / (1 << ROCKET_FRACTION_BITS);
}

void sensor_features(float *amplitudes, float supply_hz, float *out) {
    (void)supply_hz;
    normalise(amplitudes);
    const float *numbers = rocket_numbers;
    for (const uint16_t *shape = rocket_shapes; shape < rocket_shapes + 4 * ROCKET_KERNELS;
         shape += 4) {
        int length = shape[1], dilation = shape[2], padding = shape[3];
        int count = SPECTRAL_BINS + 2 * padding - (length - 1) * dilation;
        const float *series = amplitudes + MARGIN - padding;
        float *pair = out + 2 * shape[0];
        if (length == 7)
            convolve(series, numbers, 7, dilation, count, pair);
        else if (length == 9)
            convolve(series, numbers, 9, dilation, count, pair);
        else
            convolve(series, numbers, LONGEST, dilation, count, pair);
        numbers += 1 + length;
    }
}

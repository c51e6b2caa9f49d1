/* Two 16-bit samples in a word, the earlier in the low half. The Cortex-M4 works on both at once;
 * the host gets the same results from plain C. */
#ifndef PAIRS_H
#define PAIRS_H

#include "analysis_types.h"

#define BLOCK_PAIRS (BLOCK_FRAMES / 2)

typedef uint32_t __attribute__((may_alias)) pair_t;

#ifdef __ARM_FEATURE_SIMD32
#include <arm_acle.h>

/* sum + a.low * b.low + a.high * b.high: the halves are signed, and the sum wraps. */
static inline uint32_t pair_dot(pair_t a, pair_t b, uint32_t sum) {
    return (uint32_t)__smlad((int32_t)a, (int32_t)b, (int32_t)sum);
}

/* a - b in each half, wrapping. */
static inline pair_t pair_minus(pair_t a, pair_t b) {
    return __usub16(a, b);
}

/* a - b in each unsigned half, or 0 where b is the larger. */
static inline pair_t pair_excess(pair_t a, pair_t b) {
    return __uqsub16(a, b);
}
#else
static inline uint32_t pair_dot(pair_t a, pair_t b, uint32_t sum) {
    return sum + (uint32_t)((int16_t)a * (int16_t)b) +
           (uint32_t)((int16_t)(a >> 16) * (int16_t)(b >> 16));
}

static inline pair_t pair_minus(pair_t a, pair_t b) {
    return ((a - b) & 0xFFFFu) | ((a >> 16) - (b >> 16)) << 16;
}

static inline pair_t pair_excess(pair_t a, pair_t b) {
    return ((a & 0xFFFFu) > (b & 0xFFFFu) ? (a - b) & 0xFFFFu : 0) |
           (a >> 16 > b >> 16 ? (a >> 16) - (b >> 16) : 0) << 16;
}
#endif

static inline pair_t pair_of(uint32_t both) {
    return both * 0x10001u;
}

/* One channel's samples from two frames, which are the three words a0 b0, c0 a1, b1 c1. */
static inline pair_t pair_from_frames(const pair_t *words, int channel) {
    if (channel == 1)
        return words[0] >> 16 | words[2] << 16;
    return (words[channel / 2] & 0xFFFFu) | (words[channel / 2 + 1] & 0xFFFF0000u);
}

#endif

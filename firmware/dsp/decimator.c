#include "decimator.h"

#include "decimator_taps.h"

void decimator_begin(decimator_t *decimator, const analysis_setup_t *setup) {
    uint32_t tap_sum = 0;
    for (int i = 0; i < 2 * DECIMATOR_PAIRS; i++) {
        decimator->taps[i] = decimator_taps[i];
        if (i % 2)
            tap_sum = pair_dot(decimator_taps[i], pair_of(1), tap_sum);
    }
    for (int channel = 0; channel < CHANNELS; channel++) {
        uint32_t zero = (uint32_t)setup->zero_counts[channel];
        float fraction = setup->zero_counts[channel] - (float)zero;
        decimator->bias[channel] = 0u - zero * tap_sum - (uint32_t)(fraction * (float)tap_sum);
        decimator->scale[channel] = setup->amps_per_count[channel] / (float)DECIMATOR_GAIN;
        for (int i = 0; i < DECIMATOR_HISTORY; i++)
            decimator->samples[i * CHANNELS + channel] = pair_of(zero);
    }
}

/* Two outputs of each channel from one pass: five words loaded serve twelve products. */
static inline void convolve(const pair_t *samples, const pair_t *taps, uint32_t *first,
                            uint32_t *second) {
#ifdef __ARM_FEATURE_SIMD32
    /* Compilers load these words one by one, which costs a third more. */
    __asm__(".rept %c[pairs]\n"
            "ldmia %[samples]!, {r4, r5, r6}\n"
            "ldmia %[taps]!, {r8, r10}\n"
            "smlad %[a0], r4, r8, %[a0]\n"
            "smlad %[b0], r5, r8, %[b0]\n"
            "smlad %[c0], r6, r8, %[c0]\n"
            "smlad %[a1], r4, r10, %[a1]\n"
            "smlad %[b1], r5, r10, %[b1]\n"
            "smlad %[c1], r6, r10, %[c1]\n"
            ".endr"
            : [a0] "+r"(first[0]), [b0] "+r"(first[1]), [c0] "+r"(first[2]), [a1] "+r"(second[0]),
              [b1] "+r"(second[1]), [c1] "+r"(second[2]), [samples] "+r"(samples), [taps] "+r"(taps)
            : [pairs] "i"(DECIMATOR_PAIRS)
            : "r4", "r5", "r6", "r8", "r10", "memory");
#else
    for (int i = 0; i < DECIMATOR_PAIRS; i++, samples += CHANNELS, taps += 2) {
        for (int channel = 0; channel < CHANNELS; channel++) {
            first[channel] = pair_dot(samples[channel], taps[0], first[channel]);
            second[channel] = pair_dot(samples[channel], taps[1], second[channel]);
        }
    }
#endif
}

void decimator_feed(decimator_t *decimator, const uint16_t *frames, float *out, uint32_t stride) {
    const pair_t *words = (const pair_t *)frames;
    pair_t *fresh = decimator->samples + DECIMATOR_HISTORY * CHANNELS;
#pragma GCC unroll 10
    for (int i = 0; i < BLOCK_PAIRS; i++, words += CHANNELS, fresh += CHANNELS) {
        const pair_t held[CHANNELS] = {words[0], words[1], words[2]};
        for (int channel = 0; channel < CHANNELS; channel++)
            fresh[channel] = pair_from_frames(held, channel);
    }

    const float scale[CHANNELS] = {decimator->scale[0], decimator->scale[1], decimator->scale[2]};
    const pair_t *samples = decimator->samples;
    for (const float *end = out + DECIMATOR_OUTPUTS; out < end; out += 2) {
        uint32_t first[CHANNELS], second[CHANNELS];
        for (int channel = 0; channel < CHANNELS; channel++)
            first[channel] = second[channel] = decimator->bias[channel];
        convolve(samples, decimator->taps, first, second);
        for (int channel = 0; channel < CHANNELS; channel++) {
            out[channel * stride] = (float)(int32_t)first[channel] * scale[channel];
            out[channel * stride + 1] = (float)(int32_t)second[channel] * scale[channel];
        }
        samples += DECIMATOR_FACTOR * CHANNELS;
    }

#pragma GCC unroll 16
    for (int i = 0; i < DECIMATOR_HISTORY * CHANNELS; i++)
        decimator->samples[i] = decimator->samples[i + BLOCK_PAIRS * CHANNELS];
}

/* Low-pass filters three channels and keeps every DECIMATOR_FACTOR-th sample, in amperes.
 * The taps and the reference are in host/sideband/features/decimator.py. */
#ifndef DECIMATOR_H
#define DECIMATOR_H

#include "decimator_config.h"
#include "pairs.h"

#define DECIMATOR_OUTPUTS (BLOCK_FRAMES / DECIMATOR_FACTOR)
#define DECIMATOR_HISTORY (DECIMATOR_PAIRS - DECIMATOR_FACTOR)

typedef struct {
    uint32_t bias[CHANNELS]; /* takes the zero level out of a sum */
    float scale[CHANNELS];
    pair_t taps[2 * DECIMATOR_PAIRS]; /* RAM has no wait states */
    pair_t samples[(DECIMATOR_HISTORY + BLOCK_PAIRS) * CHANNELS];
} decimator_t;

void decimator_begin(decimator_t *decimator, const analysis_setup_t *setup);

/* Takes a block, and writes DECIMATOR_OUTPUTS samples of each channel c at out + c * stride.
 * A sum of 12-bit counts cannot overflow, and keeps 24 bits as a float. */
void decimator_feed(decimator_t *decimator, const uint16_t *frames, float *out, uint32_t stride);

#endif

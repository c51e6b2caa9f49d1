/* Whether a window is fit to judge, and the current in each channel.
 * The limits and the reference are in host/sideband/features/condition.py. */
#ifndef CONDITION_H
#define CONDITION_H

#include "condition_config.h"
#include "pairs.h"

typedef struct {
    const analysis_setup_t *setup;
    uint32_t blocks, clipped_blocks;
    struct {
        pair_t low_rail, span;
        int64_t sum, squares; /* of counts above the low rail */
    } channel[CHANNELS];
} condition_t;

void condition_begin(condition_t *condition, const analysis_setup_t *setup);

/* Takes a block. The sums are exact for windows of up to 70 s. */
void condition_feed(condition_t *condition, const uint16_t *frames);

static inline int condition_clipped(const condition_t *condition) {
    return condition->clipped_blocks >= CONDITION_CLIPPED_BLOCKS;
}

/* Gives the reason, from the share of the power that lies in the strongest line, and writes each
 * channel's current without its mean: 0 for one that is not in use. */
uint8_t condition_finish(const condition_t *condition, float line_share, float *rms_amps);

#endif

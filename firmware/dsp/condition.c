#include "condition.h"

void condition_begin(condition_t *condition, const analysis_setup_t *setup) {
    condition->setup = setup;
    condition->blocks = condition->clipped_blocks = 0;
    for (int channel = 0; channel < CHANNELS; channel++) {
        float zero = setup->zero_counts[channel], reach = zero * CONDITION_RAIL_SHARE;
        uint32_t low = (uint32_t)(zero - reach), high = (uint32_t)(zero + reach);
        if (high >= MAX_COUNT)
            high = MAX_COUNT - 1;
        condition->channel[channel].low_rail = pair_of(low);
        condition->channel[channel].span = pair_of(high - low);
        condition->channel[channel].sum = condition->channel[channel].squares = 0;
    }
}

/* Returns whether a sample lay beyond a rail. One below the low rail wraps to above the span. */
static inline __attribute__((always_inline)) pair_t feed_channel(condition_t *condition,
                                                                 const pair_t *words, int channel) {
    pair_t low_rail = condition->channel[channel].low_rail;
    pair_t span = condition->channel[channel].span, beyond = 0;
    uint32_t sum = 0, squares = 0;
#pragma GCC unroll 20
    for (int i = 0; i < BLOCK_PAIRS; i++, words += CHANNELS) {
        pair_t pair = pair_minus(pair_from_frames(words, channel), low_rail);
        sum = pair_dot(pair, pair_of(1), sum);
        squares = pair_dot(pair, pair, squares);
        beyond |= pair_excess(pair, span);
    }
    condition->channel[channel].sum += (int32_t)sum;
    condition->channel[channel].squares += squares;
    return beyond;
}

void condition_feed(condition_t *condition, const uint16_t *frames) {
    const pair_t *words = (const pair_t *)frames;
    pair_t beyond = feed_channel(condition, words, 0);
    if (condition->setup->channels > 1)
        beyond |= feed_channel(condition, words, 1) | feed_channel(condition, words, 2);
    condition->clipped_blocks += beyond != 0;
    condition->blocks++;
}

uint8_t condition_finish(const condition_t *condition, float line_share, float *rms_amps) {
    const analysis_setup_t *setup = condition->setup;
    uint64_t frames = condition->blocks * BLOCK_FRAMES;
    float least = __builtin_inff(), most = 0.0f;
    int faint = 1;
    rms_amps[1] = rms_amps[2] = 0.0f;
    for (uint32_t channel = 0; channel < setup->channels; channel++) {
        uint64_t sum = (uint64_t)condition->channel[channel].sum;
        uint64_t spread = frames * (uint64_t)condition->channel[channel].squares - sum * sum;
        float counts = __builtin_sqrtf((float)spread) / (float)(uint32_t)frames;
        float amps = rms_amps[channel] = counts * __builtin_fabsf(setup->amps_per_count[channel]);
        faint &= counts < CONDITION_STOPPED_COUNTS;
        least = amps < least ? amps : least;
        most = amps > most ? amps : most;
    }
    if (faint)
        return REASON_STOPPED;
    if (least < CONDITION_DEAD_RATIO * most)
        return REASON_DEAD_CHANNEL;
    if (condition_clipped(condition))
        return REASON_CLIPPED;
    return line_share < CONDITION_SUPPLY_SHARE ? REASON_NO_SUPPLY_LINE : REASON_NONE;
}

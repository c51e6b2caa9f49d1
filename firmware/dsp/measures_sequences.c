/* Unbalance, steady and in episodes. */
#include "measures_stages.h"

typedef struct {
    phasor_t ratio;
    float size;
    uint32_t inside;
} unbalance_t;

/* Splits the ticks between two levels of unbalance, and keeps the split if it is a clear one. */
static void find_episodes(unbalance_t *ticks, int32_t count, float tick_s, record_t *record) {
    record->step_re = record->step_im = record->step = record->episodes = 0.0f;
    const unbalance_t *end = ticks + count;
    phasor_t levels[2] = {0};
    for (const unbalance_t *at = ticks; at < end; at++)
        levels[0] = plus(levels[0], at->ratio);
    levels[1] = levels[0] = scaled(levels[0], 1.0f / (float)count);
    for (const unbalance_t *at = ticks; at < end; at++)
        if (power_of(minus(at->ratio, levels[0])) > power_of(minus(levels[1], levels[0])))
            levels[1] = at->ratio;

    float sizes[2];
    for (int32_t pass = 0; pass < 4; pass++) {
        phasor_t sums[2] = {0};
        float members[2] = {0};
        sizes[0] = sizes[1] = 0.0f;
        for (unbalance_t *at = ticks; at < end; at++) {
            at->inside =
                power_of(minus(at->ratio, levels[1])) < power_of(minus(at->ratio, levels[0]));
            sums[at->inside] = plus(sums[at->inside], at->ratio);
            sizes[at->inside] += at->size;
            members[at->inside]++;
        }
        for (int32_t side = 0; side < 2; side++) {
            if (members[side] < 2)
                return;
            levels[side] = scaled(sums[side], 1.0f / members[side]);
            sizes[side] /= members[side];
        }
    }
    float scatter = 0.0f;
    for (const unbalance_t *at = ticks; at < end; at++)
        scatter += power_of(minus(at->ratio, levels[at->inside]));
    scatter = sqrtf(scatter / (float)count);
    uint32_t fault = size_of(levels[1]) + sizes[1] / sizes[0] >= size_of(levels[0]) + 1.0f;
    phasor_t added = minus(levels[fault], levels[!fault]);
    float growth = sizes[fault] / sizes[!fault];
    float step = size_of(added) - 2.5f * size_of(levels[!fault]) * fabsf(growth - 1.0f);
    if (step < greater(MIN_STEP, STEP_OVER_SCATTER * scatter))
        return;

    record->step_re = added.re, record->step_im = added.im, record->step = step;
    for (int32_t i = 0; i < count; i++) {
        if (ticks[i].inside != fault)
            continue;
        if (!record->episodes)
            record->episode_start_s = i ? ((float)i + 0.5f) * tick_s : 0.0f;
        record->episodes += !i || ticks[i - 1].inside != fault;
        record->episode_end_s = i + 1 < count ? ((float)i + 1.5f) * tick_s : record->seconds;
    }
}

void measure_sequences(const demodulator_t *signal, phasor_t *scratch, record_t *record) {
    unbalance_t *ticks = (unbalance_t *)scratch;
    phasor_t mean = {0}, zero = {0};
    float total = 0.0f, powers[CHANNELS] = {TINY_POWER, TINY_POWER, TINY_POWER};
    for (int32_t i = 0; i < signal->tick_count; i++) {
        phasor_t against = mirrored(positive_at(signal, i)), negative = {0}, sum = {0};
        for (int32_t c = 0; c < CHANNELS; c++) {
            phasor_t phase = signal->ticks[i][c];
            negative = plus(negative, times(mirrored(signal->weights[c]), phase));
            sum = plus(sum, phase);
            powers[c] += power_of(phase);
        }
        float power = power_of(against) + TINY_POWER;
        negative = times(negative, against);
        ticks[i] = (unbalance_t){.ratio = scaled(negative, 1.0f / power), .size = sqrtf(power)};
        mean = plus(mean, negative);
        zero = plus(zero, times(sum, against));
        total += power;
    }
    mean = scaled(mean, 1.0f / total), zero = scaled(zero, 1.0f / (CHANNELS * total));
    record->negative_re = mean.re, record->negative_im = mean.im, record->negative = size_of(mean);
    record->zero_re = zero.re, record->zero_im = zero.im, record->zero = size_of(zero);
    record->gain_residual = size_of(minus(mean, mirrored(zero))) / (record->negative + 1e-3f);

    int32_t weakest = 0;
    for (int32_t c = 1; c < CHANNELS; c++)
        if (powers[c] < powers[weakest])
            weakest = c;
    record->weakest_phase =
        sqrtf(powers[weakest] / greater(powers[0], greater(powers[1], powers[2])));
    record->weakest_channel = record->weakest_phase < 0.5f ? (float)(weakest + 1) : 0.0f;
    find_episodes(ticks, signal->tick_count, (float)signal->tick_samples / NARROW_HZ, record);
}

/* Plans the workspace, feeds the stages and runs them in turn. The reference is measures.py. */
#include "measures.h"

#include "condition.h"
#include "decimator.h"
#include "measures_stages.h"

#include <string.h>

#define NARROW_BINS (NARROW_FFT * 2 / 5 + 1)

/* What is filled late lends its room to what is needed early. */
typedef struct {
    union {
        phasor_t baseband[BASEBAND_FFT];
        struct {
            phasor_t first_second[ACQUIRE_SAMPLES / BASEBAND_STEP];
            float head[CHANNELS * ACQUIRE_SAMPLES], acquire_scratch[ACQUIRE_SCRATCH_FLOATS];
        };
        struct {
            phasor_t whole_window[MAX_BASEBAND];
            union {
                float wide_block[WIDE_FFT];
                phasor_t sequences_scratch[2 * MAX_TICKS];
            };
        };
        float spare[MEASURES_SPARE_FLOATS];
    };
    union {
        struct {
            float narrow_block[NARROW_FFT];
            tick_t ticks[MAX_TICKS];
        };
        float sideband_power[SIDEBAND_BINS];
    };
    float narrow_power[NARROW_BINS], wide_power[WIDE_FFT / 2];
    spectrum_t narrow, wide;
    decimator_t decimator;
    condition_t condition;
    demodulator_t signal;
    const analysis_setup_t *setup;
    int32_t samples, head_samples;
    bool acquired;
    measures_result_t result;
} workspace_t;

_Static_assert(sizeof(workspace_t) <= WORKSPACE_BYTES, "the measures must fit their workspace");
_Static_assert(DECIMATOR_OUTPUTS == NARROW_BLOCK, "the decimator must give NARROW_HZ");

static workspace_t *work;

void measures_begin(void *workspace, const analysis_setup_t *setup, uint32_t window_frames) {
    work = workspace;
    work->setup = setup;
    int32_t window_samples = (int32_t)window_frames / DECIMATOR_FACTOR;
    work->head_samples = window_samples < ACQUIRE_SAMPLES ? window_samples : ACQUIRE_SAMPLES;
    work->samples = 0;
    work->acquired = false;
    memset(&work->signal, 0, sizeof work->signal);
    work->signal.channels = setup->channels == 1 ? 1 : CHANNELS;
    work->signal.ticks = work->ticks;
    work->signal.baseband = work->baseband;
    decimator_begin(&work->decimator, setup);
    condition_begin(&work->condition, setup);
    spectrum_begin(&work->narrow, work->narrow_power, NARROW_HZ, NARROW_FFT, NARROW_TOP_HZ);
    spectrum_begin(&work->wide, work->wide_power, RATE_HZ, WIDE_FFT, RATE_HZ / 2);

    record_t *record = &work->result.record;
    for (int32_t field = 0; field < RECORD_FIELDS; field++)
        record->values[field] = NAN;
    record->slip_source = record->baseline = 0.0f;
    record->seconds = (float)window_samples / NARROW_HZ;
    record->channels = (float)work->signal.channels;
}

static void feed_wide(const uint16_t *frames) {
    int32_t first = work->samples * DECIMATOR_FACTOR % WIDE_PERIOD, left = WIDE_FFT - first;
    /* About zero, so that the mean's sum stays exact. */
    float zero = (float)(int32_t)work->setup->zero_counts[0];
    for (int32_t i = 0; i < BLOCK_FRAMES && i < left; i++)
        work->wide_block[first + i] = (float)frames[i * CHANNELS] - zero;
    if (left > 0 && left <= BLOCK_FRAMES)
        spectrum_add(&work->wide, work->wide_block, WIDE_FFT, WIDE_FFT);
}

static void feed_narrow(const float *amps) {
    for (int32_t i = 0; i < NARROW_BLOCK; i++) {
        int32_t at = (work->samples + i) % NARROW_FFT;
        work->narrow_block[at] = amps[i];
        if (at == NARROW_FFT - 1)
            spectrum_add(&work->narrow, work->narrow_block, NARROW_FFT, NARROW_FFT);
    }
}

void measures_feed(const uint16_t *frames) {
    float block[CHANNELS * NARROW_BLOCK];
    bool early = work->samples < work->head_samples;
    float *amps = early ? work->head + work->samples : block;
    condition_feed(&work->condition, frames);
    decimator_feed(&work->decimator, frames, amps, early ? ACQUIRE_SAMPLES : NARROW_BLOCK);
    feed_wide(frames);
    feed_narrow(amps);
    work->samples += NARROW_BLOCK;
    if (work->acquired)
        demodulator_feed(&work->signal, block, NARROW_BLOCK);
    if (work->samples == work->head_samples) {
        work->acquired = demodulator_acquire(&work->signal, work->head, work->samples,
                                             work->acquire_scratch, &work->result.record);
        for (int32_t at = 0; work->acquired && at < work->samples; at += NARROW_BLOCK)
            demodulator_feed(&work->signal, work->head + at, ACQUIRE_SAMPLES);
    }
}

static void measure_harmonics(const spectrum_t *wide, record_t *record) {
    float reach_hz = lesser(2 * wide->cell_hz, 0.4f * record->supply_hz);
    float powers[MAX_HARMONIC + 1] = {0}, distortion = 0.0f;
    for (int32_t order = 1; order <= MAX_HARMONIC; order++) {
        float hz = (float)order * record->supply_hz;
        if (hz + reach_hz > spectrum_top_hz(wide))
            break;
        int32_t last = spectrum_last_bin(wide, hz + reach_hz);
        powers[order] = TINY_POWER;
        for (int32_t bin = spectrum_first_bin(wide, hz - reach_hz); bin <= last; bin++)
            powers[order] += wide->power[bin];
        distortion += order > 1 ? powers[order] : 0.0f;
    }
    record->thd = sqrtf(distortion / powers[1]);
    record->harmonic_3 = sqrtf(powers[3] / powers[1]);
    record->harmonic_5 = sqrtf(powers[5] / powers[1]);
    record->harmonic_7 = sqrtf(powers[7] / powers[1]);
    record->harmonic_11 = sqrtf(powers[11] / powers[1]);
    record->harmonic_13 = sqrtf(powers[13] / powers[1]);
}

static void scale_for_training(record_t *record) {
    float to_rated_db = record->current_ratio > 0 ? level_db(square(record->current_ratio)) : 0.0f;
    record->shaft_rated_db = record->shaft_db + to_rated_db;
    record->race_rated_db = fmaxf(record->outer_race_db, record->inner_race_db) + to_rated_db;
    record->rotor_per_hz_db =
        record->rotor_line_db +
        level_db(square(record->current_amps / greater(0.01f, record->rotor_hz)));
}

static void measure_lines(record_t *record) {
    if (!work->narrow.blocks && work->samples >= ACQUIRE_SAMPLES)
        spectrum_add(&work->narrow, work->narrow_block, work->samples, NARROW_FFT);
    if (work->narrow.blocks)
        spectrum_finish(&work->narrow);
    spectrum_finish(&work->wide);
    if (work->signal.channels == CHANNELS)
        measure_sequences(&work->signal, work->sequences_scratch, record);

    sidebands_t sidebands;
    speed_t speed;
    float bars = work->setup->nameplate.rotor_bars;
    track_supply(&work->signal, work->sideband_power, &sidebands, record);
    measure_harmonics(&work->wide, record);
    measure_speed(&sidebands.both, &work->wide, work->setup, &speed, record);
    measure_rotor(&sidebands, &speed, bars ? bars : USUAL_BARS, record);
    measure_shaft(&sidebands, &work->narrow, &speed, record);
    bool turning = record->slip >= 0.0f && record->slip < 0.9f;
    if (work->narrow.blocks && turning)
        measure_races(&work->narrow, &work->wide, work->setup, record);
    scale_for_training(record);
}

measures_result_t *measures_finish(void) {
    record_t *record = &work->result.record;
    if (work->acquired)
        demodulator_finish(&work->signal, record);
    float share = work->acquired ? record->supply_share : 0.0f;
    uint8_t reason = condition_finish(&work->condition, share, work->result.rms_amps);
    record->condition = work->acquired || reason == REASON_STOPPED ? reason : REASON_TOO_SHORT;
    if (reason != REASON_STOPPED && share >= CONDITION_SUPPLY_SHARE)
        measure_lines(record);
    work->result.spare = work->spare;
    return &work->result;
}

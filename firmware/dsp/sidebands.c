/* Time statistics of each phase, and the sidebands of a broken bar.
 * The reference is in host/sideband/features/sidebands.py. */
#include "sideband_ratios.h"
#include "spectral.h"

#define RATIOS (FEATURES_COUNT - SIDEBANDS_STATISTICS)

static struct {
    spectral_t spectral;
    float supply_hz, floor[CHANNELS];
    float values[FEATURES_ROWS * FEATURES_COUNT + FEATURES_SPARE_FLOATS];
} *state;

_Static_assert(sizeof *state <= WORKSPACE_BYTES, "the workspace is too small");

static float larger(float a, float b) {
    return a > b ? a : b;
}

enum { WEIGHT, FIRST, SECOND, THIRD, FOURTH, ABSOLUTE, ROOT, SUMS };

/* Tapered means of the first `count` functions of samples - centre. */
static inline __attribute__((always_inline)) void tapered_means(const float *samples, float centre,
                                                                int count, float *means) {
    for (int i = 0; i < count; i++)
        means[i] = 0.0f;
    for (int start = 0; start < SPECTRAL_LENGTH; start += SIDEBANDS_RUN) {
        float run[SUMS] = {0.0f};
        for (int at = start; at < start + SIDEBANDS_RUN && at < SPECTRAL_LENGTH; at++) {
            int mirror = SPECTRAL_LENGTH - 1 - at;
            float weight = spectral_fft.window[at < mirror ? at : mirror];
            float x = samples[at] - centre, square = x * x, size = __builtin_fabsf(x);
            float terms[SUMS] = {
                1.0f, x, square, square * x, square * square, size, __builtin_sqrtf(size)};
            for (int i = 0; i < count; i++)
                run[i] += weight * terms[i];
        }
        for (int i = 0; i < count; i++)
            means[i] += run[i];
    }
    for (int i = FIRST; i < count; i++)
        means[i] /= means[WEIGHT];
}

static void time_statistics(const float *samples, float *out) {
    float m[SUMS], low = samples[SIDEBANDS_RUN_IN], high = low;
    tapered_means(samples, 0.0f, FIRST + 1, m);
    float mean = m[FIRST];
    tapered_means(samples, mean, SUMS, m);
    for (int at = SIDEBANDS_RUN_IN; at < SPECTRAL_LENGTH - SIDEBANDS_RUN_IN; at++) {
        low = samples[at] < low ? samples[at] : low;
        high = larger(samples[at], high);
    }
    float peak = 0.5f * (high - low), square = larger(m[SECOND], 1e-18f);
    float rms = __builtin_sqrtf(square);
    const float columns[SIDEBANDS_STATISTICS] = {
        mean,
        m[SECOND],
        m[THIRD],
        m[FOURTH],
        m[SECOND],
        m[THIRD],
        m[FOURTH] - 3.0f * m[SECOND] * m[SECOND],
        m[THIRD] / (square * rms),
        m[FOURTH] / (square * square),
        m[ABSOLUTE],
        peak,
        m[ROOT] * m[ROOT],
        rms,
        peak / rms,
        rms / larger(m[ABSOLUTE], 1e-9f),
    };
    __builtin_memcpy(out, columns, sizeof columns);
}

static int centre(int harmonic) {
    return periodogram_nearest_bin(&spectral_fft, (float)harmonic * state->supply_hz);
}

static float line(uint32_t channel, int harmonic) {
    const float *power = state->spectral.power[channel] + centre(harmonic);
    return larger(__builtin_sqrtf(larger(larger(power[-1], power[0]), power[1])),
                  state->floor[channel]);
}

/* What rises above the harmonic's side lobes and the noise, so many bins from it. */
static float clearance(uint32_t channel, int harmonic, int offset) {
    int bin = centre(harmonic) + offset;
    float away_hz = (float)bin * spectral_fft.bin_hz - (float)harmonic * state->supply_hz;
    float leaked = line(channel, harmonic) * periodogram_side_lobes(&spectral_fft, away_hz);
    float height = __builtin_sqrtf(state->spectral.power[channel][bin]);
    return larger(height - SIDEBANDS_SCALLOP * leaked - state->floor[channel], 0.0f);
}

static float widest_offset_hz(void) {
    const analysis_setup_t *setup = state->spectral.condition.setup;
    float supply_hz = state->supply_hz, rated_hz = setup->nameplate.rated_hz;
    float rotor_hz = setup->nameplate.rated_rpm * setup->nameplate.poles / 120.0f;
    float slip_hz = (rated_hz ? rated_hz : supply_hz) - rotor_hz;
    int known = rotor_hz && slip_hz > 0.0f && slip_hz < supply_hz / 4.0f;
    return 2.0f * (known ? SIDEBANDS_OVERLOAD * slip_hz : SIDEBANDS_MAX_SLIP * supply_hz);
}

/* Twice the slip frequency in bins, or 0 where the band has no room for it. */
static int strongest_offset(void) {
    int widest = periodogram_nearest_bin(&spectral_fft, widest_offset_hz()), best = 0;
    int below = centre(1) - 2, above = SPECTRAL_BINS - centre(1) - 2;
    float most = -1.0f;
    for (int offset = SIDEBANDS_NEAREST; offset <= below && offset <= above; offset++) {
        float score = 0.0f;
        for (uint32_t channel = 0; channel < state->spectral.channels; channel++)
            score += clearance(channel, 1, -offset) + clearance(channel, 1, offset);
        if (score > most)
            most = score, best = offset;
        if (offset >= widest)
            break;
    }
    return best;
}

static void ratios(uint32_t channel, int offset, float *out) {
    for (const int8_t *ratio = sideband_ratios; ratio < sideband_ratios + 3 * RATIOS; ratio += 3) {
        int beside = ratio[0], side = ratio[1], against = ratio[2];
        if (centre(beside > against ? beside : against) + offset + 1 < SPECTRAL_BINS) {
            float most = 0.0f;
            for (int at = offset - 1; at <= offset + 1; at++)
                most = larger(most, clearance(channel, beside, side * at));
            *out = 2.0f * decibels((state->floor[channel] + most) / line(channel, against));
        }
        out++;
    }
}

void features_begin(void *workspace, const analysis_setup_t *setup) {
    state = workspace;
    spectral_begin(&state->spectral, setup);
}

void features_feed(const uint16_t *frames) {
    spectral_feed(&state->spectral, frames);
}

void features_finish(features_result_t *result) {
    spectral_t *spectral = &state->spectral;
    spectral_finish(spectral, state->values, result);
    state->supply_hz = result->supply_hz;
    for (uint32_t channel = 0; channel < spectral->channels; channel++)
        state->floor[channel] = spectral_floor(&spectral_fft, result->rms_amps[channel]);
    int offset = SIDEBANDS_USE_RATIOS && result->supply_hz > 0.0f ? strongest_offset() : 0;
    for (uint32_t channel = 0; channel < spectral->channels; channel++) {
        float *row = state->values + channel * FEATURES_COUNT;
        if (SIDEBANDS_USE_STATISTICS)
            time_statistics(spectral->samples[channel], row);
        if (offset)
            ratios(channel, offset, row + SIDEBANDS_STATISTICS);
    }
}

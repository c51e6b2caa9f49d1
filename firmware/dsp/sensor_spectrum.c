#include "sensor_spectrum.h"

#include <stddef.h>

/* The values take the place of the samples, once those are spent. */
static union {
    spectral_t spectral;
    struct {
        char kept[offsetof(spectral_t, samples)];
        float values[FEATURES_COUNT + FEATURES_SPARE_FLOATS];
    };
} *state;

_Static_assert(sizeof *state <= WORKSPACE_BYTES, "the workspace is too small");

float sensor_mean(const float *values, uint32_t count) {
    float sum = 0.0f;
    for (uint32_t at = 0; at < count;) {
        float run = 0.0f;
        for (uint32_t end = at + 32; at < end && at < count; at++)
            run += values[at];
        sum += run;
    }
    return sum / (float)count;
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
    if (!spectral_finish(spectral, state->values, result))
        return;
    float *out = state->values, *amplitudes = spectral->scratch;
    for (int channel = SENSOR_FIRST; channel < SENSOR_END; channel++) {
        float floor = spectral_floor(&spectral_fft, result->rms_amps[channel]);
        int adding = SENSOR_SUM && channel > SENSOR_FIRST;
        for (int k = 0; k < SPECTRAL_BINS; k++) {
            float amplitude = __builtin_sqrtf(spectral->power[channel][k] + floor * floor);
            amplitudes[k] = adding ? amplitudes[k] + amplitude : amplitude;
        }
        if (!SENSOR_SUM || channel == SENSOR_END - 1) {
            sensor_features(amplitudes, result->supply_hz, out);
            out += SENSOR_COLUMNS;
        }
    }
}

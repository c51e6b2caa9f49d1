/* The highest peaks of each phase's FFT and Welch PSD, as far down as the model reads them.
 * The reference is Peaks in host/sideband/features/peaks.py. */
#include "highest_peaks.h"
#include "spectral.h"

extern const periodogram_t peaks_welch;

static struct {
    spectral_t spectral;
    uint32_t welch_segment;
    float welch_power[CHANNELS][PEAKS_WELCH_BINS];
    float values[FEATURES_ROWS * FEATURES_COUNT + FEATURES_SPARE_FLOATS];
} *state;

_Static_assert(sizeof *state <= WORKSPACE_BYTES, "the workspace is too small");

void features_begin(void *workspace, const analysis_setup_t *setup) {
    state = workspace;
    spectral_begin(&state->spectral, setup);
    state->welch_segment = 0;
    if (PEAKS_OF_PSD)
        spectral_clear((float *)state->welch_power, CHANNELS * PEAKS_WELCH_BINS);
    spectral_clear(state->values, FEATURES_ROWS * FEATURES_COUNT);
}

void features_feed(const uint16_t *frames) {
    spectral_feed(&state->spectral, frames);
    if (PEAKS_OF_PSD)
        spectral_add(&state->spectral, &peaks_welch, &state->welch_segment,
                     (float *)state->welch_power);
}

void features_finish(features_result_t *result) {
    spectral_t *spectral = &state->spectral;
    spectral_finish(spectral, result);
    float *row = result->values = state->values;
    for (uint32_t channel = 0; channel < spectral->channels; channel++, row += 4 * PEAKS) {
        float rms_amps = result->rms_amps[channel];
        if (PEAKS_OF_FFT)
            highest_peaks(&spectral_fft, spectral->power[channel], rms_amps, 1.0f, PEAKS_OF_FFT,
                          spectral->scratch, row);
        if (PEAKS_OF_PSD)
            highest_peaks(&peaks_welch, state->welch_power[channel], rms_amps, peaks_welch.noise_hz,
                          PEAKS_OF_PSD, spectral->scratch, row + 2 * PEAKS);
    }
}

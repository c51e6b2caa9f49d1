/* The highest peaks of each phase's FFT, Welch PSD and autocorrelation, as far down as the model
 * reads them. The references are in host/sideband/features/peaks.py and peaks_acf.py. */
#include "highest_peaks.h"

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
}

void features_feed(const uint16_t *frames) {
    spectral_feed(&state->spectral, frames);
    if (PEAKS_OF_PSD)
        spectral_add(&state->spectral, &peaks_welch, &state->welch_segment,
                     (float *)state->welch_power);
}

void features_finish(features_result_t *result) {
    spectral_t *spectral = &state->spectral;
    if (!spectral_finish(spectral, state->values, result))
        return;
    for (uint32_t channel = 0; channel < spectral->channels && channel < PEAKS_PHASES; channel++) {
        float *row = state->values + channel * PEAKS_FUNCTIONS * 2 * PEAKS;
        float rms_amps = result->rms_amps[channel];
        if (PEAKS_OF_FFT)
            highest_peaks(&spectral_fft, spectral->power[channel], rms_amps, 1.0f, PEAKS_OF_FFT,
                          spectral->scratch, row);
        if (PEAKS_OF_PSD)
            highest_peaks(&peaks_welch, state->welch_power[channel], rms_amps, peaks_welch.noise_hz,
                          PEAKS_OF_PSD, spectral->scratch, row + 2 * PEAKS);
#if PEAKS_OF_ACF
        correlation_peaks(spectral, channel, PEAKS_OF_ACF, row + 4 * PEAKS);
#endif
    }
}

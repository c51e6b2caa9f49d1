/* What all feature sets on spectra share: decimation, the spectrum and the checks on a window.
 * The reference is Spectral in host/sideband/features/spectral.py. */
#ifndef SPECTRAL_H
#define SPECTRAL_H

#include "condition.h"
#include "decimator.h"
#include "feature_set.h"
#include "periodogram.h"

extern const periodogram_t spectral_fft;

typedef struct {
    condition_t condition;
    decimator_t decimator;
    uint32_t channels, segment;
    uint32_t first, end; /* the part of the window that `samples` holds */
    float power[CHANNELS][SPECTRAL_BINS];
    float scratch[SPECTRAL_SIZE];
    /* One segment: the last, once the window is whole. */
    float samples[CHANNELS][SPECTRAL_LENGTH];
} spectral_t;

void spectral_begin(spectral_t *spectral, const analysis_setup_t *setup);
void spectral_feed(spectral_t *spectral, const uint16_t *frames);

/* Adds those segments of another periodogram that the last block completed, to a row of power for
 * each channel. They may be up to a quarter as long as the longest of spectral_fft. */
void spectral_add(spectral_t *spectral, const periodogram_t *p, uint32_t *segment, float *power);

/* Fills in all of the result but its values. */
void spectral_finish(spectral_t *spectral, features_result_t *result);

/* The sensor's noise beside a current of this size, in A^2/Hz. */
float spectral_noise_density(float rms_amps);

void spectral_clear(float *values, uint32_t count);

#endif

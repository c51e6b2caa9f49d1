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

/* Fills in the result, with these values cleared. Returns 0 if the setup has too few channels. */
int spectral_finish(spectral_t *spectral, float *values, features_result_t *result);

/* The height that the sensor's noise stays under, beside a current of this size. */
float spectral_floor(const periodogram_t *p, float rms_amps);

void spectral_clear(float *values, uint32_t count);

#endif

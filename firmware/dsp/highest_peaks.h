/* The highest peaks of a function. The references are in host/sideband/features/peaks*.py. */
#ifndef HIGHEST_PEAKS_H
#define HIGHEST_PEAKS_H

#include "spectral.h"

/* Writes `count` pairs of frequency and level, highest first. A level is the peak's power over
 * `unit`, in decibels. The scratch holds as many floats as there are bins. */
void highest_peaks(const periodogram_t *p, const float *power, float rms_amps, float unit,
                   uint32_t count, float *scratch, float *peaks);

/* Sorts pairs of lag and height of a channel's autocorrelation into `count` pairs of zeros.
 * It overwrites the samples. */
void correlation_peaks(spectral_t *spectral, uint32_t channel, uint32_t count, float *peaks);

#endif

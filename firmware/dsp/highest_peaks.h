/* The highest peaks of a spectrum. The reference is in host/sideband/features/peaks.py. */
#ifndef HIGHEST_PEAKS_H
#define HIGHEST_PEAKS_H

#include "periodogram.h"

/* Writes `count` pairs of frequency and level, highest first. A level is the peak's power over
 * `unit`, in decibels. The scratch holds as many floats as there are bins. */
void highest_peaks(const periodogram_t *p, const float *power, float rms_amps, float unit,
                   uint32_t count, float *scratch, float *peaks);

#endif

/* Mean power spectra of Hann segments, on CMSIS-DSP's FFT, and the lines in them.
 * The tables and the reference are in host/sideband/features/periodogram.py. */
#ifndef PERIODOGRAM_H
#define PERIODOGRAM_H

#include "arm_const_structs.h"

typedef struct {
    const arm_cfft_instance_f32 *fft; /* of size / 2 points */
    const uint16_t *order;            /* where the FFT leaves each of its outputs, in floats */
    const uint32_t *starts;           /* of the segments */
    const float *window;              /* its first half */
    const float *turns;               /* exp(-2 pi i k / size), for k up to size / 4 */
    const float *offset_spectrum;     /* what an offset leaves in the first offset_bins */
    const float *line_shape;
    uint32_t size, length, segments, bins, offset_bins;
    float bin_hz, cells_per_bin, noise_hz;
} periodogram_t;

typedef struct {
    float hz, amps;
} line_t;

/* Adds one segment's share to the `bins` of power. The scratch holds `size` floats. */
void periodogram_add(const periodogram_t *p, const float *samples, float *scratch, float *power);

/* The line at a local maximum, from the power there and in the bin on either side. */
line_t periodogram_line(const periodogram_t *p, const float *at_top, uint32_t top);

/* Finds the strongest line of a spectrum, and returns its share of the power: 0 if it has none. */
float periodogram_supply(const periodogram_t *p, const float *power, float *hz);

static inline float decibels(float power) {
    return 4.3429448f * __builtin_logf(power);
}

#endif

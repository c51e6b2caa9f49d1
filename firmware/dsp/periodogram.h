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
    float bin_hz, cells_per_bin, noise_hz, side_lobe;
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

/* Writes the autocorrelation that a spectrum stands for, at up to size / 4 lags. */
void periodogram_correlation(const periodogram_t *p, const float *power, float *scratch, float *out,
                             uint32_t lags);

/* The most that a line of amplitude 1 leaves at this distance. */
static inline float periodogram_side_lobes(const periodogram_t *p, float away_hz) {
    float cells = __builtin_fabsf(away_hz) * (p->cells_per_bin / p->bin_hz);
    cells = cells > 1.5f ? cells : 1.5f;
    return p->side_lobe / (cells * (cells * cells - 1.0f));
}

static inline int periodogram_nearest_bin(const periodogram_t *p, float hz) {
    return (int)(hz / p->bin_hz + 0.5f);
}

static inline float decibels(float power) {
    return 4.3429448f * __builtin_logf(power);
}

#endif

/* Power spectra, and the lines that stand out of them. The reference is spectra.py. */
#ifndef MEASURES_SPECTRA_H
#define MEASURES_SPECTRA_H

#include "measures_math.h"

/* Scaled so that a steady sine's peak is the square of its amplitude. */
typedef struct {
    float *power;
    int32_t bins, cell, blocks;
    float bin_hz, cell_hz, supply_power;
} spectrum_t;

typedef struct {
    int32_t index; /* of its highest bin; 0 for no line */
    float hz, power, prominence;
} spectrum_line_t;

/* A mean over blocks of NARROW_FFT or WIDE_FFT points. Adding a block overwrites it; its first
 * `length` samples count, and that length must be the same for every block. */
void spectrum_begin(spectrum_t *spectrum, float *power, float rate_hz, int32_t size, float top_hz);
void spectrum_add(spectrum_t *spectrum, float *block, int32_t length, int32_t size);
void spectrum_finish(spectrum_t *spectrum);

static inline float spectrum_top_hz(const spectrum_t *spectrum) {
    return (float)(spectrum->bins - 1) * spectrum->bin_hz;
}

static inline int32_t spectrum_first_bin(const spectrum_t *spectrum, float hz) {
    int32_t bin = nearest(hz / spectrum->bin_hz);
    return bin < 1 ? 1 : bin;
}

static inline int32_t spectrum_last_bin(const spectrum_t *spectrum, float hz) {
    int32_t bin = nearest(hz / spectrum->bin_hz);
    return bin < spectrum->bins ? bin : spectrum->bins - 1;
}

/* The prominence that noise does not reach. */
static inline float spectrum_significant(const spectrum_t *spectrum) {
    return 1.0f + PROMINENCE / sqrtf((float)spectrum->blocks);
}

float spectrum_floor(const spectrum_t *spectrum, int32_t index);

/* Whatever is highest in a band, be it noise. */
spectrum_line_t spectrum_highest(const spectrum_t *spectrum, float low_hz, float high_hz);

/* Writes up to MAX_LINES significant lines, highest first, and returns how many. */
int32_t spectrum_lines(const spectrum_t *spectrum, float low_hz, float high_hz,
                       spectrum_line_t *lines);

#endif

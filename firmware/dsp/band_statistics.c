/* The reference is in host/sideband/features/band_statistics.py. */
#include "sensor_spectrum.h"

#define STATISTICS 5

/* Of the bins from `first` up to `end`, as far as the band holds them. */
static void statistics(float *amplitudes, int first, int end, float *out) {
    first = first > 0 ? first : 0;
    int count = (end < SPECTRAL_BINS ? end : SPECTRAL_BINS) - first;
    if (count <= 0)
        return;
    float *squares = amplitudes + SPECTRAL_BINS, mean = sensor_mean(amplitudes + first, count);
    for (int i = 0; i < count; i++)
        squares[i] = (amplitudes[first + i] - mean) * (amplitudes[first + i] - mean);
    float variance = sensor_mean(squares, count);
    float flat = (BANDS_FLAT * mean) * (BANDS_FLAT * mean);
    float scale = 1.0f / (variance > flat ? variance : flat);
    for (int i = 0; i < count; i++)
        squares[i] = (squares[i] * scale) * (squares[i] * scale);
    out[0] = mean;
    out[1] = __builtin_sqrtf(mean * mean + variance);
    out[2] = __builtin_sqrtf(variance);
    out[3] = variance;
    out[4] = sensor_mean(squares, count) - 3.0f;
}

void sensor_features(float *amplitudes, float supply_hz, float *out) {
    if (!BANDS_HARMONICS) {
        statistics(amplitudes, 0, SPECTRAL_BINS, out);
        return;
    }
    float first_hz = BANDS_FIRST_HZ > 0.0f ? BANDS_FIRST_HZ : supply_hz > 0.0f ? supply_hz : 0.0f;
    *out++ = first_hz;
    for (int harmonic = 1; harmonic <= BANDS_HARMONICS; harmonic++, out += STATISTICS) {
        int at = periodogram_nearest_bin(&spectral_fft, (float)harmonic * first_hz);
        statistics(amplitudes, at - BANDS_REACH, at + BANDS_REACH + 1, out);
    }
}

/* The reference is in host/sideband/features/raw_spectrum.py. */
#include "sensor_spectrum.h"
#include "used_bins.h"

void sensor_features(float *amplitudes, float supply_hz, float *out) {
    (void)supply_hz;
    for (uint32_t i = 0; i < sizeof used_bins / sizeof *used_bins; i++)
        out[used_bins[i]] = 2.0f * decibels(amplitudes[used_bins[i]]);
}

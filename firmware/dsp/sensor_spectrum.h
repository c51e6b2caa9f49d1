/* Features of one sensor's spectrum, of each, or of their sum.
 * The reference is in host/sideband/features/sensor_spectrum.py. */
#ifndef SENSOR_SPECTRUM_H
#define SENSOR_SPECTRUM_H

#include "spectral.h"

/* Each such feature set gives this: SENSOR_COLUMNS values from SPECTRAL_BINS amplitudes, which it
 * may overwrite, along with as many floats again behind them. */
void sensor_features(float *amplitudes, float supply_hz, float *out);

/* Sums in short runs, since the rounding of a long sum would show in the features. */
float sensor_mean(const float *values, uint32_t count);

#endif

#include "correlation_config.h"
#include "highest_peaks.h"
#include "spectral.h"

void correlation_peaks(spectral_t *spectral, uint32_t channel, uint32_t count, float *peaks) {
    float *r = spectral->samples[0]; /* the samples are spent */
    periodogram_correlation(&spectral_fft, spectral->power[channel], spectral->scratch, r, LAGS);
    float scale = 1.0f / (r[0] > 1e-30f ? r[0] : 1e-30f);
    for (int lag = 0; lag < LAGS; lag++)
        r[lag] = r[lag] * scale * lag_weights[lag];

    for (int lag = 1; lag < LAGS - 1; lag++) {
        if (!(r[lag] > 0.0f && r[lag] > r[lag - 1] && r[lag] >= r[lag + 1]))
            continue;
        float slope = 0.5f * (r[lag + 1] - r[lag - 1]);
        float shift = slope / ((r[lag] - r[lag - 1]) + (r[lag] - r[lag + 1]));
        float height = r[lag] + 0.5f * slope * shift;
        if (height <= peaks[2 * count - 1])
            continue;
        float *place = peaks + 2 * (count - 1);
        for (; place > peaks && height > place[-1]; place -= 2)
            place[0] = place[-2], place[1] = place[-1];
        place[0] = ((float)lag + shift) * LAG_MS;
        place[1] = height;
    }
}

#include "spectral.h"

void spectral_clear(float *values, uint32_t count) {
    /* The volatile keeps this from becoming a memset that goes byte by byte. */
    volatile float *at = values;
#pragma GCC unroll 8
    for (uint32_t i = 0; i < count; i++)
        at[i] = 0.0f;
}

void spectral_begin(spectral_t *spectral, const analysis_setup_t *setup) {
    condition_begin(&spectral->condition, setup);
    decimator_begin(&spectral->decimator, setup);
    spectral->channels = setup->channels;
    spectral->segment = spectral->first = spectral->end = 0;
    spectral_clear((float *)spectral->power, setup->channels * SPECTRAL_BINS);
}

void spectral_add(spectral_t *spectral, const periodogram_t *p, uint32_t *segment, float *power) {
    for (; *segment < p->segments && p->starts[*segment] + p->length <= spectral->end; ++*segment) {
        uint32_t at = p->starts[*segment] - spectral->first;
        for (uint32_t channel = 0; channel < spectral->channels; channel++)
            periodogram_add(p, spectral->samples[channel] + at, spectral->scratch,
                            power + channel * p->bins);
    }
}

/* Drops the samples that lie before the next segment. */
static void slide(spectral_t *spectral) {
    uint32_t hop = spectral_fft.starts[spectral->segment] - spectral->first;
    for (uint32_t channel = 0; channel < spectral->channels; channel++) {
        float *samples = spectral->samples[channel];
#pragma GCC unroll 8
        for (uint32_t i = hop; i < SPECTRAL_LENGTH; i++)
            samples[i - hop] = samples[i];
    }
    spectral->first += hop;
}

void spectral_feed(spectral_t *spectral, const uint16_t *frames) {
    if (spectral->end - spectral->first == SPECTRAL_LENGTH)
        slide(spectral);
    condition_feed(&spectral->condition, frames);
    float *out = (float *)spectral->samples + (spectral->end - spectral->first);
    decimator_feed(&spectral->decimator, frames, out, SPECTRAL_LENGTH);
    spectral->end += DECIMATOR_OUTPUTS;
    spectral_add(spectral, &spectral_fft, &spectral->segment, (float *)spectral->power);
}

int spectral_finish(spectral_t *spectral, float *values, features_result_t *result) {
    const float *total = spectral->power[0];
    if (spectral->channels > 1) {
#pragma GCC unroll 8
        for (int k = 0; k < SPECTRAL_BINS; k++)
            spectral->scratch[k] = total[k] + spectral->power[1][k] + spectral->power[2][k];
        total = spectral->scratch;
    }
    float share = periodogram_supply(&spectral_fft, total, &result->supply_hz);
    result->reason = condition_finish(&spectral->condition, share, result->rms_amps);
    int enough = spectral->channels >= SPECTRAL_CHANNELS_NEEDED;
    if (!enough || share < CONDITION_SUPPLY_SHARE || result->reason == REASON_STOPPED)
        result->supply_hz = __builtin_nanf("");
    if (!enough)
        result->reason = REASON_DEAD_CHANNEL;
    result->rows = FEATURES_ROWS == 1 ? 1 : (uint8_t)spectral->channels;
    result->values = values;
    spectral_clear(values, FEATURES_ROWS * FEATURES_COUNT);
    return enough;
}

float spectral_floor(const periodogram_t *p, float rms_amps) {
    float scale = 1.0f;
    if (rms_amps < SPECTRAL_SENSOR_MIN_AMPS)
        scale = (rms_amps > 1e-9f ? rms_amps : 1e-9f) / SPECTRAL_SENSOR_MIN_AMPS;
    else if (rms_amps > SPECTRAL_SENSOR_MAX_AMPS)
        scale = rms_amps / SPECTRAL_SENSOR_MAX_AMPS;
    float spread = 1.0f + 3.0f / __builtin_sqrtf((float)p->segments);
    return spread * scale * __builtin_sqrtf(SPECTRAL_NOISE_DENSITY * p->noise_hz);
}

#include "periodogram.h"

typedef struct {
    float re, im;
} complex_t;

static void taper(const periodogram_t *p, const float *restrict samples, float *restrict out) {
    const float *window = p->window, *samples_end = samples + p->length;
    float *out_end = out + p->length;
    for (float *padding = out_end; padding < out + p->size; padding += 2)
        padding[0] = padding[1] = 0.0f;
    uint32_t left = p->length / 2;
    for (; left >= 10; left -= 10) {
#pragma GCC unroll 10
        for (int i = 0; i < 10; i++) {
            out[i] = samples[i] * window[i];
            out_end[-1 - i] = samples_end[-1 - i] * window[i];
        }
        window += 10, samples += 10, out += 10, samples_end -= 10, out_end -= 10;
    }
    for (; left; left--, window++) {
        *out++ = *samples++ * *window;
        *--out_end = *--samples_end * *window;
    }
}

/* The FFT took the even samples as real and the odd as imaginary. Its outputs k and size / 2 - k
 * give the same two bins of the real transform. */
static inline void untangle(const periodogram_t *p, const float *z, uint32_t k, complex_t *low,
                            complex_t *high) {
    const float *a = z + p->order[2 * k], *b = z + p->order[2 * k + 1], *turn = p->turns + 2 * k;
    complex_t even = {a[0] + b[0], a[1] - b[1]}, odd = {a[1] + b[1], b[0] - a[0]};
    odd = (complex_t){odd.re * turn[0] - odd.im * turn[1], odd.re * turn[1] + odd.im * turn[0]};
    *low = (complex_t){even.re + odd.re, even.im + odd.im};
    *high = (complex_t){even.re - odd.re, even.im - odd.im};
}

static inline float power_of(complex_t x) {
    return x.re * x.re + x.im * x.im;
}

void periodogram_add(const periodogram_t *restrict p, const float *samples, float *scratch,
                     float *restrict power) {
    taper(p, samples, scratch);
    /* Reading the outputs where they lie is cheaper than putting them in order. */
    arm_cfft_f32(p->fft, scratch, 0, 0);

    const uint32_t half = p->size / 2, bins = p->bins;
    const float offset = 2.0f * (scratch[0] + scratch[1]);
    complex_t low, high;
    uint32_t k = 1;
    for (; k < p->offset_bins; k++) {
        untangle(p, scratch, k, &low, &high);
        low.re -= offset * p->offset_spectrum[2 * k];
        low.im -= offset * p->offset_spectrum[2 * k + 1];
        power[k] += power_of(low);
        if (half - k < bins)
            power[half - k] += power_of(high);
    }
    for (uint32_t end = bins <= half / 2 ? bins : half - bins + 1; k < end; k++) {
        untangle(p, scratch, k, &low, &high);
        power[k] += power_of(low);
    }
    if (bins <= half / 2)
        return;
#pragma GCC unroll 4
    for (; k < half / 2; k++) {
        untangle(p, scratch, k, &low, &high);
        power[k] += power_of(low);
        power[half - k] += power_of(high);
    }
    untangle(p, scratch, k, &low, &high);
    power[k] += power_of(low);
}

void periodogram_correlation(const periodogram_t *p, const float *power, float *scratch, float *out,
                             uint32_t lags) {
    for (uint32_t k = 0; k < p->size; k++)
        scratch[k] = k < p->bins ? 0.5f * power[k] : 0.0f;
    arm_cfft_f32(p->fft, scratch, 0, 0);
    for (uint32_t lag = 0; lag < lags; lag++) {
        complex_t low, high;
        untangle(p, scratch, lag, &low, &high);
        out[lag] = low.re;
    }
}

line_t periodogram_line(const periodogram_t *p, const float *at_top, uint32_t top) {
    const float *shape = p->line_shape;
    float low = __builtin_sqrtf(at_top[-1]), high = __builtin_sqrtf(at_top[1]);
    float mid = __builtin_sqrtf(at_top[0]);
    float tilt = (high - low) / ((low + 2.0f * mid + high) * shape[0]);
    if (__builtin_fabsf(tilt) > 1.0f)
        tilt = tilt > 0.0f ? 1.0f : -1.0f;
    float square = tilt * tilt;
    float place = (float)top + tilt * (shape[1] + square * (shape[2] + square * shape[3]));
    return (line_t){place * p->bin_hz, mid * (shape[4] + square * (shape[5] + square * shape[6]))};
}

float periodogram_supply(const periodogram_t *p, const float *power, float *hz) {
    uint32_t top = 0, reach = 3 * p->size / p->length;
    float total = 0.0f, most = 0.0f;
#pragma GCC unroll 4
    for (uint32_t k = 0; k < p->bins; k++) {
        total += power[k];
        if (power[k] > most)
            most = power[k], top = k;
    }
    *hz = __builtin_nanf("");
    if (top * p->length < 4 * p->size || top == p->bins - 1)
        return 0.0f;
    *hz = periodogram_line(p, power + top, top).hz;
    float line = 0.0f;
    for (uint32_t k = top - reach; k <= top + reach && k < p->bins; k++)
        line += power[k];
    return line / total;
}

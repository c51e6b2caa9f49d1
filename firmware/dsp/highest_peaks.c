#include "highest_peaks.h"

#include "spectral.h"

typedef struct __attribute__((may_alias)) {
    /* The bits of a float, which for positive ones sort as the values do. */
    uint32_t amps;
    uint32_t top;
} candidate_t;

static uint32_t bits_of(float value) {
    uint32_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Of two equal peaks, the one of lower frequency comes first. */
static int outranks(candidate_t a, candidate_t b) {
    return a.amps > b.amps || (a.amps == b.amps && a.top < b.top);
}

static void sift_down(candidate_t *heap, uint32_t size, uint32_t at) {
    candidate_t sinking = heap[at];
    for (uint32_t child; (child = 2 * at + 1) < size; at = child) {
        if (child + 1 < size && outranks(heap[child + 1], heap[child]))
            child++;
        if (!outranks(heap[child], sinking))
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

/* The local maxima above a power, as a heap. Returns their number. */
static uint32_t gather(const periodogram_t *p, const float *power, float least, candidate_t *heap) {
    const uint32_t __attribute__((may_alias)) *bits = (const void *)power;
    const uint32_t least_bits = bits_of(least), last = p->bins - 1;
    uint32_t size = 0;
#pragma GCC unroll 4
    for (uint32_t k = 1; k < last; k++)
        if (bits[k] > least_bits && bits[k] > bits[k - 1] && bits[k] >= bits[k + 1])
            heap[size++] = (candidate_t){bits_of(periodogram_line(p, power + k, k).amps), k};
    for (uint32_t at = size / 2; at--;)
        sift_down(heap, size, at);
    return size;
}

/* The most that the side lobes of these lines can leave in a bin. */
static float leakage(const periodogram_t *p, const line_t *lines, uint32_t count, uint32_t bin) {
    float sum = 0.0f, hz = (float)bin * p->bin_hz, cells_per_hz = p->cells_per_bin / p->bin_hz;
    for (uint32_t i = 0; i < count; i++) {
        float cells = __builtin_fabsf(hz - lines[i].hz) * cells_per_hz;
        cells = cells > 1.5f ? cells : 1.5f;
        sum += lines[i].amps / (cells * (cells * cells - 1.0f));
    }
    return PEAKS_LEAKAGE_MARGIN / 3.14159265f * sum;
}

void highest_peaks(const periodogram_t *p, const float *power, float rms_amps, float unit,
                   uint32_t count, float *scratch, float *peaks) {
    float floor = (1.0f + 3.0f / __builtin_sqrtf((float)p->segments)) *
                  __builtin_sqrtf(spectral_noise_density(rms_amps) * p->noise_hz);
    candidate_t *heap = (candidate_t *)scratch;
    uint32_t size = gather(p, power, floor * floor, heap), found = 0;
    line_t lines[PEAKS];
    while (size && found < count) {
        uint32_t top = heap[0].top;
        heap[0] = heap[--size];
        sift_down(heap, size, 0);
        if (__builtin_sqrtf(power[top]) - floor > leakage(p, lines, found, top))
            lines[found++] = periodogram_line(p, power + top, top);
    }
    for (uint32_t i = 0; i < count; i++) {
        line_t line = i < found ? lines[i] : (line_t){0.0f, floor};
        peaks[2 * i] = line.hz;
        peaks[2 * i + 1] = decibels(line.amps * line.amps / unit);
    }
}

#include "highest_peaks.h"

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

/* The local maxima above a power and clear of 0 Hz, as a heap. Returns their number. */
static uint32_t gather(const periodogram_t *p, const float *power, float least, candidate_t *heap) {
    const uint32_t __attribute__((may_alias)) *bits = (const void *)power;
    const uint32_t least_bits = bits_of(least), last = p->bins - 1;
    uint32_t size = 0;
#pragma GCC unroll 4
    for (uint32_t k = (2 * p->size + p->length - 1) / p->length; k < last; k++)
        if (bits[k] > least_bits && bits[k] > bits[k - 1] && bits[k] >= bits[k + 1])
            heap[size++] = (candidate_t){bits_of(periodogram_line(p, power + k, k).amps), k};
    for (uint32_t at = size / 2; at--;)
        sift_down(heap, size, at);
    return size;
}

void highest_peaks(const periodogram_t *p, const float *power, float rms_amps, float unit,
                   uint32_t count, float *scratch, float *peaks) {
    float floor = spectral_floor(p, rms_amps);
    candidate_t *heap = (candidate_t *)scratch;
    uint32_t size = gather(p, power, floor * floor, heap), found = 0;
    line_t lines[PEAKS];
    while (size && found < count) {
        uint32_t top = heap[0].top;
        heap[0] = heap[--size];
        sift_down(heap, size, 0);
        float clearance = __builtin_sqrtf(power[top]) - floor, hz = (float)top * p->bin_hz;
        for (uint32_t i = 0; i < found; i++)
            clearance -= lines[i].amps * (periodogram_side_lobes(p, hz - lines[i].hz) +
                                          periodogram_side_lobes(p, hz + lines[i].hz));
        if (clearance > 0.0f)
            lines[found++] = periodogram_line(p, power + top, top);
    }
    for (uint32_t i = 0; i < count; i++) {
        line_t line = i < found ? lines[i] : (line_t){0.0f, floor};
        peaks[2 * i] = line.hz;
        peaks[2 * i + 1] = decibels(line.amps * line.amps / unit);
    }
}

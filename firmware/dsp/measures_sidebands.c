/* Follows the supply line, and takes its drift out of the sidebands. */
#include "measures_stages.h"

#include "arm_const_structs.h"

#define HALF (BASEBAND_FFT / 2)
#define BASEBAND_HZ ((float)NARROW_HZ / BASEBAND_STEP)

typedef struct {
    float angle, turn, weight, size, wander, slow_wander, slow_size, basis, last_basis;
} track_t;

_Static_assert(HALF == 4096 && MAX_BASEBAND > HALF, "the transform is two of CMSIS-DSP's longest");
_Static_assert(MAX_TICKS * sizeof(track_t) <= (BASEBAND_FFT - MAX_BASEBAND) * sizeof(phasor_t),
               "the track must fit behind the baseband");

/* Weighted least squares, by polynomials that are made orthogonal one after the other. */
static void fit_trends(track_t *track, int32_t count) {
    float step = 2.0f / (float)(count - 1), last_norm = 1.0f;
    for (int32_t i = 0; i < count; i++) {
        track[i].slow_wander = track[i].slow_size = track[i].last_basis = 0.0f;
        track[i].basis = 1.0f;
    }
    for (int32_t term = 0; term < TREND_TERMS && term < count; term++) {
        float norm = 0.0f, wander = 0.0f, size = 0.0f;
        for (const track_t *at = track; at < track + count; at++) {
            float weighted = at->weight * at->basis;
            norm += weighted * at->basis;
            wander += weighted * (at->wander - at->slow_wander);
            size += weighted * (at->size - at->slow_size);
        }
        wander /= norm, size /= norm;
        float fall = norm / last_norm;
        for (int32_t i = 0; i < count; i++) {
            track_t *at = &track[i];
            at->slow_wander += wander * at->basis;
            at->slow_size += size * at->basis;
            float next = ((float)i * step - 1.0f) * at->basis - fall * at->last_basis;
            at->last_basis = at->basis, at->basis = next;
        }
        last_norm = norm;
    }
}

/* Returns the supply line's peak amperes. */
static float follow(const demodulator_t *signal, track_t *track, record_t *record) {
    int32_t count = signal->tick_count;
    spinner_t window = hann_of(count), between = hann_of(count - 1), again = between;
    float level = 0.0f, weights = 0.0f, pace = 0.0f, squares = 0.0f;
    for (int32_t i = 0; i < count; i++) {
        phasor_t positive = positive_at(signal, i);
        track[i].angle = angle_rad(positive);
        track[i].size = size_of(positive);
        track[i].weight = hann_next(&window);
        level += track[i].weight * track[i].size;
        weights += track[i].weight;
        if (i + 1 < count) {
            float weight = square(hann_next(&between));
            track[i].turn = angle_rad(times(positive_at(signal, i + 1), mirrored(positive)));
            pace += weight * track[i].turn;
            squares += weight;
        }
    }
    pace /= squares;
    level = level / weights + TINY_POWER;
    float to_hz = NARROW_HZ / (TAU * (float)signal->tick_samples);
    record->supply_hz = signal->carrier_hz + pace * to_hz;
    record->current_amps = level * 0.70710678f;

    for (int32_t i = 0; i < count; i++) {
        track[i].wander = i ? track[i - 1].wander + (track[i - 1].turn - pace) : 0.0f;
        track[i].size /= level;
    }
    fit_trends(track, count);
    float spread = 0.0f, drift = 0.0f;
    for (int32_t i = 0; i < count; i++) {
        drift += track[i].weight * square(track[i].slow_size - 1.0f);
        if (i)
            spread += square(hann_next(&again) * (track[i].slow_wander - track[i - 1].slow_wander));
    }
    record->supply_drift = sqrtf(spread / squares) * to_hz / record->supply_hz;
    record->load_drift = sqrtf(drift / weights);
    return level;
}

static phasor_t rest_at(const track_t *at) {
    return (phasor_t){-at->slow_size, at->wander - at->slow_wander};
}

/* Turns the baseband back by the whole angle, adds its quick part, and applies the window. */
static void make_ripple(demodulator_t *signal, const track_t *track, float level) {
    int32_t count = signal->baseband_count, length = signal->tick_samples;
    float per_sample = 1.0f / (float)length, per_amp = 1.0f / level, scale = 2.0f / (float)count;
    spinner_t window = hann_of(count);
    for (int32_t i = 0; i < count; i++) {
        int32_t sample = i * BASEBAND_STEP + BASEBAND_TAPS / 2 - length, tick = sample / length;
        tick = tick < signal->tick_count - 2 ? tick : signal->tick_count - 2;
        const track_t *at = &track[tick];
        float part = (float)(sample - tick * length) * per_sample;
        phasor_t back = phasor_at((at->angle + at->turn * part) * (-1.0f / TAU));
        phasor_t rest = plus(rest_at(at), scaled(minus(rest_at(at + 1), rest_at(at)), part));
        phasor_t ripple = plus(scaled(times(signal->baseband[i], back), per_amp), rest);
        signal->baseband[i] = scaled(ripple, hann_next(&window) * scale);
    }
}

static void transform(phasor_t *points, int32_t count) {
    for (int32_t i = count; i < BASEBAND_FFT; i++)
        points[i] = (phasor_t){0};
    spinner_t twiddle = spinner_from(0.0f, -1.0f / BASEBAND_FFT);
    for (int32_t i = 0; i < HALF && i < count; i++) {
        phasor_t early = points[i], late = points[i + HALF];
        points[i] = plus(early, late);
        points[i + HALF] = times(minus(early, late), spin(&twiddle));
    }
    arm_cfft_f32(&arm_cfft_sR_f32_len4096, &points[0].re, 0, 1);
    arm_cfft_f32(&arm_cfft_sR_f32_len4096, &points[HALF].re, 0, 1);
}

static phasor_t bin_at(const sidebands_t *sidebands, int32_t bin) {
    uint32_t at = (uint32_t)bin % BASEBAND_FFT;
    return sidebands->transform[at % 2 * HALF + at / 2];
}

static void measure_noise(const sidebands_t *sidebands, record_t *record) {
    enum { PLACES = 31 };
    float both[PLACES], in_size[PLACES], in_phase[PLACES];
    for (int32_t i = 0; i < PLACES; i++) {
        int32_t bin = (i + 2) * (int32_t)(record->supply_hz / 64 / sidebands->both.bin_hz + 0.37f);
        phasor_t lower = mirrored(bin_at(sidebands, -bin)), upper = bin_at(sidebands, bin);
        both[i] = sidebands->both.power[bin];
        in_size[i] = power_of(plus(upper, lower)), in_phase[i] = power_of(minus(upper, lower));
    }
    record->noise_db = level_db(median_of(both, PLACES) / (1.5f * sidebands->both.cell_hz));
    record->jitter_db =
        level_db(median_of(in_phase, PLACES)) - level_db(median_of(in_size, PLACES));
}

void track_supply(demodulator_t *signal, float *power, sidebands_t *sidebands, record_t *record) {
    track_t *track = (track_t *)(signal->baseband + MAX_BASEBAND);
    make_ripple(signal, track, follow(signal, track, record));
    transform(signal->baseband, signal->baseband_count);

    float count = (float)signal->baseband_count, bin_hz = BASEBAND_HZ / BASEBAND_FFT;
    *sidebands = (sidebands_t){
        .transform = signal->baseband,
        .both = {power, SIDEBAND_BINS, nearest(BASEBAND_FFT / count), 1, bin_hz,
                 BASEBAND_HZ / count, 1},
    };
    for (int32_t bin = 0; bin < SIDEBAND_BINS; bin++) {
        phasor_t lower = mirrored(bin_at(sidebands, -bin)), upper = bin_at(sidebands, bin);
        float hz = (float)bin * bin_hz;
        float in_size = power_of(plus(upper, lower)), in_phase = power_of(minus(upper, lower));
        if (hz < 4 * WANDER_HZ)
            in_phase = lesser(in_phase, in_size * greater(2.0f, square(square(hz / WANDER_HZ))));
        power[bin] =
            hz > UPPER_ONLY * record->supply_hz ? 2 * power_of(upper) : (in_size + in_phase) / 2;
    }

    measure_noise(sidebands, record);
}

sideband_sums_t sidebands_around(const sidebands_t *sidebands, int32_t index, int32_t reach) {
    sideband_sums_t sums = {0};
    for (int32_t bin = index - reach; bin <= index + reach; bin++)
        if (bin >= 0 && bin < SIDEBAND_BINS) {
            phasor_t lower = bin_at(sidebands, -bin), upper = bin_at(sidebands, bin);
            sums.lower += power_of(lower);
            sums.upper += power_of(upper);
            sums.product = plus(sums.product, times(lower, upper));
        }
    return sums;
}

float sidebands_along(const sidebands_t *sidebands, int32_t index, float axis_rad) {
    sideband_sums_t sums = sidebands_around(sidebands, index, sidebands->both.cell);
    float along = times(sums.product, phasor_at(-2 * axis_rad / TAU)).re;
    return 2 * along / (sums.lower + sums.upper + TINY_POWER);
}

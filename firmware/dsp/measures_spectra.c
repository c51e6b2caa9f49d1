#include "measures_spectra.h"

#include "arm_const_structs.h"

_Static_assert(NARROW_FFT == 2048 && WIDE_FFT == 4096, "spectrum_add picks its tables by these");

void spectrum_begin(spectrum_t *spectrum, float *power, float rate_hz, int32_t size, float top_hz) {
    int32_t bins = rounded_down(top_hz * (float)size / rate_hz) + 1;
    *spectrum = (spectrum_t){
        .power = power, .bins = bins < size / 2 ? bins : size / 2, .bin_hz = rate_hz / (float)size};
    for (int32_t bin = 0; bin < spectrum->bins; bin++)
        power[bin] = 0.0f;
}

void spectrum_add(spectrum_t *spectrum, float *block, int32_t length, int32_t size) {
    float mean = 0.0f;
    for (int32_t i = 0; i < length; i++)
        mean += block[i];
    mean /= (float)length;
    spinner_t window = hann_of(length);
    for (int32_t i = 0, j = length - 1; i < j; i++, j--) {
        float weight = hann_next(&window);
        block[i] = (block[i] - mean) * weight;
        block[j] = (block[j] - mean) * weight;
    }
    for (int32_t i = length; i < size; i++)
        block[i] = 0.0f;

    /* A real transform, as a complex one of half the size: CMSIS-DSP's needs a second buffer. */
    arm_cfft_f32(size == WIDE_FFT ? &arm_cfft_sR_f32_len2048 : &arm_cfft_sR_f32_len1024, block, 0,
                 1);
    const phasor_t *pairs = (const phasor_t *)block;
    spinner_t twiddle = spinner_from(-0.25f, -1.0f / (float)size);
    float scale = square(2.0f / (float)length);
    for (int32_t bin = 0, half = size / 2; bin < spectrum->bins; bin++) {
        phasor_t a = pairs[bin], b = mirrored(pairs[(half - bin) & (half - 1)]);
        spectrum->power[bin] +=
            scale * power_of(plus(plus(a, b), times(minus(a, b), spin(&twiddle))));
    }
    spectrum->blocks++;
    spectrum->cell_hz = spectrum->bin_hz * (float)size / (float)length;
    spectrum->cell = nearest((float)size / (float)length);
}

static int32_t highest_bin(const float *power, int32_t first, int32_t last) {
    int32_t top = first;
    for (int32_t bin = first + 1; bin <= last; bin++)
        if (power[bin] > power[top])
            top = bin;
    return top;
}

void spectrum_finish(spectrum_t *spectrum) {
    float share = 1.0f / (float)spectrum->blocks, sum = 0.0f;
    for (int32_t bin = 0; bin < spectrum->bins; bin++)
        spectrum->power[bin] *= share;
    int32_t top = highest_bin(spectrum->power, 0, spectrum->bins - 1), reach = 2 * spectrum->cell;
    for (int32_t bin = top - reach; bin <= top + reach; bin++)
        if (bin >= 0 && bin < spectrum->bins)
            sum += spectrum->power[bin];
    spectrum->supply_power = sum * spectrum->bin_hz / spectrum->cell_hz / 1.5f + TINY_POWER;
}

float spectrum_floor(const spectrum_t *spectrum, int32_t index) {
    float floor = -1.0f;
    for (int32_t step = -spectrum->cell; step <= spectrum->cell; step += 2 * spectrum->cell) {
        float side[FLOOR_FAR_CELLS];
        int32_t count = 0;
        for (int32_t cells = FLOOR_NEAR_CELLS; cells <= FLOOR_FAR_CELLS; cells++) {
            int32_t at = index + cells * step;
            if (at >= FLOOR_NEAR_CELLS * spectrum->cell && at < spectrum->bins)
                side[count++] = spectrum->power[at];
        }
        if (count)
            floor = greater(floor, median_of(side, count));
    }
    return (floor < 0.0f ? spectrum->power[index] : floor) + LEAST_FLOOR * spectrum->supply_power;
}

static spectrum_line_t line_at(const spectrum_t *spectrum, int32_t index, float floor) {
    const float *power = spectrum->power;
    float peak = power[index], edge = lesser(LINE_EDGE * peak + floor, peak / 2);
    float total = peak - edge + TINY_POWER, moment = 0.0f;
    for (int32_t way = -1; way <= 1; way += 2)
        for (int32_t offset = way; way * offset <= LINE_MAX_CELLS * spectrum->cell; offset += way) {
            int32_t at = index + offset;
            if (at < 0 || at >= spectrum->bins || power[at] <= edge || power[at] > peak)
                break;
            total += power[at] - edge;
            moment += (power[at] - edge) * (float)offset;
        }
    return (spectrum_line_t){
        .index = index,
        .hz = ((float)index + moment / total) * spectrum->bin_hz,
        .power = greater(peak, total * spectrum->bin_hz / (1.5f * spectrum->cell_hz)),
        .prominence = peak / floor,
    };
}

spectrum_line_t spectrum_highest(const spectrum_t *spectrum, float low_hz, float high_hz) {
    int32_t first = spectrum_first_bin(spectrum, low_hz),
            last = spectrum_last_bin(spectrum, high_hz);
    if (first > last)
        return (spectrum_line_t){0};
    int32_t top = highest_bin(spectrum->power, first, last);
    return line_at(spectrum, top, spectrum_floor(spectrum, top));
}

static bool stands_alone(const spectrum_t *spectrum, int32_t index) {
    for (int32_t at = index - 2 * spectrum->cell; at <= index + 2 * spectrum->cell; at++)
        if (at >= 0 && at < spectrum->bins && spectrum->power[at] > spectrum->power[index])
            return false;
    return true;
}

int32_t spectrum_lines(const spectrum_t *spectrum, float low_hz, float high_hz,
                       spectrum_line_t *lines) {
    const float *power = spectrum->power;
    float significant = spectrum_significant(spectrum);
    int32_t count = 0, last = spectrum_last_bin(spectrum, high_hz);
    for (int32_t bin = spectrum_first_bin(spectrum, low_hz); bin <= last; bin++) {
        if (bin == spectrum->bins - 1 || power[bin] <= power[bin - 1] ||
            power[bin] < power[bin + 1])
            continue;
        int32_t rank = count;
        while (rank > 0 && power[lines[rank - 1].index] < power[bin])
            rank--;
        if (rank == MAX_LINES || !stands_alone(spectrum, bin))
            continue;
        float floor = spectrum_floor(spectrum, bin);
        if (power[bin] < significant * floor)
            continue;
        count += count < MAX_LINES;
        for (int32_t i = count - 1; i > rank; i--)
            lines[i] = lines[i - 1];
        lines[rank] = line_at(spectrum, bin, floor);
    }
    return count;
}

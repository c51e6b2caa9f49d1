/* From three currents to their phasors, tick by tick, and to the baseband, as the samples arrive.
 */
#include "measures_filter.h"
#include "measures_stages.h"

#include <string.h>

#define HISTORY (BASEBAND_TAPS - 1)

_Static_assert(HISTORY % NARROW_BLOCK == 0 && NARROW_BLOCK % BASEBAND_STEP == 0,
               "every block must give the same outputs");

/* Three wires' currents add up to nothing. */
static void find_wiring(demodulator_t *signal, phasor_t *phasors, record_t *record) {
    record->reversed_channel = record->swapped = 0.0f;
    signal->weights[0] = (phasor_t){1.0f / (float)signal->channels, 0.0f};
    if (signal->channels == 1)
        return;
    phasor_t total = plus(plus(phasors[0], phasors[1]), phasors[2]);
    float flipped[CHANNELS], power = 0.0f, limit = 0.2f * power_of(total);
    int32_t best = 0;
    for (int32_t c = 0; c < CHANNELS; c++) {
        flipped[c] = power_of(minus(total, scaled(phasors[c], 2.0f)));
        power += power_of(phasors[c]);
        if (flipped[c] < flipped[best])
            best = c;
    }
    if (flipped[best] < limit && limit > 0.02f * power) {
        record->reversed_channel = (float)(best + 1);
        phasors[best] = scaled(phasors[best], -1.0f);
        signal->gains[best] = -signal->gains[best];
    }
    phasor_t turn = phasor_at(1.0f / 3), back = mirrored(turn);
    phasor_t forward = plus(phasors[0], plus(times(turn, phasors[1]), times(back, phasors[2])));
    phasor_t backward = plus(phasors[0], plus(times(back, phasors[1]), times(turn, phasors[2])));
    record->swapped = power_of(backward) > 1.2f * power_of(forward);
    signal->weights[1] = scaled(record->swapped ? back : turn, 1.0f / 3);
    signal->weights[2] = mirrored(signal->weights[1]);
}

static float find_carrier_hz(demodulator_t *signal, const float *head, int32_t length,
                             float *scratch) {
    float most = -1.0f;
    for (int32_t c = 0; c < signal->channels; c++) {
        const float *amps = head + c * ACQUIRE_SAMPLES;
        spinner_t window = hann_of(length);
        float sum = 0.0f, power = 0.0f;
        for (int32_t i = 0; i < length; i++)
            sum += amps[i] * hann_next(&window);
        signal->offsets[c] = 2.0f * sum / (float)length;
        signal->gains[c] = 2.0f;
        for (int32_t i = 0; i < length; i++)
            power += square(amps[i] - signal->offsets[c]);
        power *= (float)(4 >> c); /* among equal channels, rounding must not choose */
        if (power > most) {
            most = power;
            memcpy(scratch, amps, (size_t)length * sizeof *amps);
        }
    }
    spectrum_t spectrum;
    spectrum_begin(&spectrum, scratch + NARROW_FFT, NARROW_HZ, NARROW_FFT, NARROW_TOP_HZ);
    spectrum_add(&spectrum, scratch, length, NARROW_FFT);
    spectrum_finish(&spectrum);
    float hz = spectrum_highest(&spectrum, MIN_SUPPLY_HZ, MAX_SUPPLY_HZ).hz;
    return lesser(greater(MIN_SUPPLY_HZ, hz), MAX_SUPPLY_HZ);
}

bool demodulator_acquire(demodulator_t *signal, const float *head, int32_t length, float *scratch,
                         record_t *record) {
    float hz = signal->carrier_hz = find_carrier_hz(signal, head, length, scratch);
    int32_t most_cycles = rounded_down(record->seconds * hz / MIN_CYCLES - 0.05f);
    int32_t cycles = -rounded_down(0.1f - TICK_S * hz);
    cycles = cycles < most_cycles ? cycles : most_cycles;
    if (cycles < 1)
        return false;
    signal->tick_samples = nearest((float)cycles * NARROW_HZ / hz);
    signal->carrier = spinner_from(0.0f, -hz / NARROW_HZ);
    signal->least_power = INFINITY;

    tick_t phasors = {0};
    spinner_t window = hann_of(length), carrier = signal->carrier;
    for (int32_t i = 0; i < length; i++) {
        phasor_t weight = scaled(spin(&carrier), hann_next(&window));
        for (int32_t c = 0; c < signal->channels; c++) {
            float amps = head[c * ACQUIRE_SAMPLES + i] - signal->offsets[c];
            phasors[c] = plus(phasors[c], scaled(weight, amps));
        }
    }
    find_wiring(signal, phasors, record);
    return true;
}

/* A tick is a triangle over two runs of whole cycles. */
static void end_run(demodulator_t *signal) {
    float share = 1.0f / (float)signal->tick_samples;
    for (int32_t c = 0; c < signal->channels; c++) {
        phasor_t rising = scaled(signal->rising[c], share);
        phasor_t sum = plus(signal->last_rising[c], minus(signal->sums[c], rising));
        if (signal->runs)
            signal->ticks[signal->runs - 1][c] = scaled(sum, share);
        signal->last_rising[c] = rising;
        signal->sums[c] = signal->rising[c] = (phasor_t){0};
    }
    float power = signal->run_power * share / 4 + TINY_POWER;
    signal->least_power = lesser(signal->least_power, power);
    signal->most_power = greater(signal->most_power, power);
    signal->total_power += power;
    signal->run_power = 0.0f;
    signal->in_run = 0;
    signal->tick_count = signal->runs++;
}

static phasor_t filtered(const phasor_t *span) {
    phasor_t sum = scaled(span[HISTORY / 2], baseband_filter[HISTORY / 2]);
    for (int32_t tap = 0; tap < HISTORY / 2; tap++)
        sum = plus(sum, scaled(plus(span[tap], span[HISTORY - tap]), baseband_filter[tap]));
    return sum;
}

void demodulator_feed(demodulator_t *signal, const float *amps, int32_t stride) {
    for (int32_t i = 0; i < NARROW_BLOCK; i++) {
        phasor_t carrier = spin(&signal->carrier), vector = {0};
        for (int32_t c = 0; c < signal->channels; c++) {
            float value = (amps[c * stride + i] - signal->offsets[c]) * signal->gains[c];
            phasor_t mixed = scaled(carrier, value);
            signal->sums[c] = plus(signal->sums[c], mixed);
            signal->rising[c] = plus(signal->rising[c], scaled(mixed, (float)signal->in_run));
            signal->run_power += value * value;
            vector = plus(vector, scaled(signal->weights[c], value));
        }
        signal->recent[HISTORY + i] = times(vector, carrier);
        if (++signal->in_run == signal->tick_samples)
            end_run(signal);
    }
    /* One step of Newton's holds the carrier's size at 1. */
    signal->carrier.now = scaled(signal->carrier.now, 1.5f - 0.5f * power_of(signal->carrier.now));

    if (signal->samples >= HISTORY)
        for (int32_t i = 0; i < NARROW_BLOCK; i += BASEBAND_STEP)
            signal->baseband[signal->baseband_count++] = filtered(signal->recent + i);
    signal->samples += NARROW_BLOCK;
    memmove(signal->recent, signal->recent + NARROW_BLOCK, HISTORY * sizeof(phasor_t));
}

void demodulator_finish(const demodulator_t *signal, record_t *record) {
    float power = 0.0f;
    for (int32_t tick = 0; tick < signal->tick_count; tick++)
        for (int32_t c = 0; c < signal->channels; c++)
            power += power_of(signal->ticks[tick][c]);
    record->rms_ratio = sqrtf(signal->most_power / signal->least_power);
    record->supply_share =
        power / (float)signal->tick_count / 2 / (signal->total_power / (float)signal->runs);
}

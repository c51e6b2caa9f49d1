/* What the stages of the measures hand to one another. Each has a reference of the same name. */
#ifndef MEASURES_STAGES_H
#define MEASURES_STAGES_H

#include "analysis_types.h"
#include "measures_spectra.h"

#define NARROW_BLOCK (BLOCK_FRAMES * NARROW_HZ / RATE_HZ)
#define MAX_BASEBAND (MAX_WINDOW_SAMPLES / BASEBAND_STEP)
#define MAX_TICKS 420 /* the shortest tick is one cycle of 13.75 Hz */
#define SIDEBAND_BINS 3072

typedef phasor_t tick_t[CHANNELS];

typedef struct {
    int32_t channels, tick_samples, tick_count, baseband_count;
    float carrier_hz;
    phasor_t weights[CHANNELS]; /* of each channel in the positive sequence */
    tick_t *ticks;              /* MAX_TICKS */
    phasor_t *baseband;         /* BASEBAND_FFT */

    /* While samples arrive */
    float offsets[CHANNELS], gains[CHANNELS];
    spinner_t carrier;
    int32_t samples, runs, in_run;
    tick_t sums, rising, last_rising;
    float run_power, least_power, most_power, total_power;
    phasor_t recent[BASEBAND_TAPS - 1 + NARROW_BLOCK];
} demodulator_t;

/* Finds the supply and the wiring from the first samples, where channel c starts at
 * head[c * ACQUIRE_SAMPLES]. False if the window holds too few cycles. */
bool demodulator_acquire(demodulator_t *signal, const float *head, int32_t length, float *scratch,
                         record_t *record);
#define ACQUIRE_SCRATCH_FLOATS (2 * NARROW_FFT)

/* Takes NARROW_BLOCK samples of each channel. */
void demodulator_feed(demodulator_t *signal, const float *amps, int32_t stride);
void demodulator_finish(const demodulator_t *signal, record_t *record);

static inline phasor_t positive_at(const demodulator_t *signal, int32_t tick) {
    phasor_t sum = {0};
    for (int32_t c = 0; c < signal->channels; c++)
        sum = plus(sum, times(signal->weights[c], signal->ticks[tick][c]));
    return sum;
}

typedef struct {
    const phasor_t *transform; /* its even bins, then its odd ones */
    spectrum_t both;
} sidebands_t;

typedef struct {
    float lower, upper;
    phasor_t product;
} sideband_sums_t;

/* Turns the baseband into the sidebands. Their power may overwrite the ticks. */
void track_supply(demodulator_t *signal, float *power, sidebands_t *sidebands, record_t *record);
sideband_sums_t sidebands_around(const sidebands_t *sidebands, int32_t index, int32_t reach);
float sidebands_along(const sidebands_t *sidebands, int32_t index, float axis_rad);

/* The scratch holds 2 * MAX_TICKS phasors. */
void measure_sequences(const demodulator_t *signal, phasor_t *scratch, record_t *record);

typedef struct {
    float slip_hz, error_hz, weight;
    int32_t source, pole_pairs;
} estimate_t;

typedef struct {
    int32_t pole_pairs, count;
    float flux, top_slip_hz, least_load, most_load, low_hz, high_hz;
    estimate_t estimates[3 * MAX_LINES];
    const estimate_t *chosen;
} speed_t;

static inline bool estimate_agrees(const estimate_t *estimate, float slip_hz, float error_hz) {
    return fabsf(estimate->slip_hz - slip_hz) <= estimate->error_hz + error_hz;
}

static inline float margin_hz(const speed_t *speed) {
    return (float)speed->pole_pairs * NAMEPLATE_ERROR_RPM / 60;
}

static inline bool speed_allows(const speed_t *speed, float slip_hz) {
    return speed->low_hz <= slip_hz && slip_hz <= speed->high_hz;
}

static inline int32_t first_pole_pairs(const speed_t *speed) {
    return speed->pole_pairs ? speed->pole_pairs : 1;
}

static inline int32_t last_pole_pairs(const speed_t *speed) {
    return speed->pole_pairs ? speed->pole_pairs : MAX_INFERRED_POLE_PAIRS;
}

typedef struct {
    float low_hz, high_hz;
} band_t;

band_t shaft_band(const speed_t *speed, int32_t pairs, float supply_hz, float cell_hz);
float current_ratio_at(float load);
void measure_speed(const spectrum_t *sidebands, const spectrum_t *wide,
                   const analysis_setup_t *setup, speed_t *speed, record_t *record);

void measure_rotor(const sidebands_t *sidebands, const speed_t *speed, float bars,
                   record_t *record);

/* A spectrum of no blocks stands for none. */
void measure_shaft(const sidebands_t *sidebands, const spectrum_t *narrow, const speed_t *speed,
                   record_t *record);

void measure_races(const spectrum_t *narrow, const spectrum_t *wide, const analysis_setup_t *setup,
                   record_t *record);
bool race_explained(float hz, const record_t *record);

#endif

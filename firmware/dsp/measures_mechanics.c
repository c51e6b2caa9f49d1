/* Shaft and bearing lines. The reference is mechanics.py. */
#include "measures_stages.h"

static void measure_pair(const sidebands_t *sidebands, record_t *record) {
    const spectrum_t *spectrum = &sidebands->both;
    if (MIN_PAIR_HZ < MIN_ROTOR_CELLS * spectrum->cell_hz)
        return;
    record->pair_db = record->noise_db + level_db(10 * spectrum->cell_hz);
    record->pair_prominence_db = 0.0f;
    bool rotor_shows = (record->rotor_prominence_db > 10 && !record->poles_inferred) ||
                       record->severity > WATCH_BARS;
    spectrum_line_t lines[MAX_LINES];
    int32_t count = spectrum_lines(spectrum, MIN_PAIR_HZ, UPPER_ONLY * record->supply_hz, lines);
    for (const spectrum_line_t *line = lines; line < lines + count; line++) {
        sideband_sums_t sums = sidebands_around(sidebands, line->index, spectrum->cell);
        float even = 2 * lesser(sums.lower, sums.upper) / (sums.lower + sums.upper);
        float even_db = level_db(line->power * even);
        bool rotor = rotor_shows && near_multiple(line->hz, record->rotor_hz, 0.05f);
        if (even_db > record->pair_db && !rotor) {
            record->pair_hz = line->hz, record->pair_db = even_db;
            record->pair_prominence_db = level_db(line->prominence);
        }
    }
}

void measure_shaft(const sidebands_t *sidebands, const spectrum_t *narrow, const speed_t *speed,
                   record_t *record) {
    const spectrum_t *spectrum = &sidebands->both;
    float supply_hz = record->supply_hz;
    band_t band = {0};
    for (int32_t pairs = first_pole_pairs(speed); pairs <= last_pole_pairs(speed); pairs++) {
        band = shaft_band(speed, pairs, supply_hz, spectrum->cell_hz);
        if (speed->chosen) {
            float reach_hz = speed->chosen->error_hz / (float)pairs + spectrum->cell_hz;
            band = (band_t){record->shaft_hz - reach_hz, record->shaft_hz + reach_hz};
        }
        spectrum_line_t line = spectrum_highest(spectrum, band.low_hz, band.high_hz);
        if (line.index && !(level_db(line.power) <= record->shaft_db)) {
            record->shaft_db = level_db(line.power);
            record->shaft_prominence_db = level_db(line.prominence);
            float axis_rad = record->lag_rad > 0 ? record->lag_rad : USUAL_TORQUE_AXIS_RAD;
            record->shaft_torque = sidebands_along(sidebands, line.index, axis_rad);
        }
    }
    if (speed->chosen && speed->pole_pairs > 1) {
        spectrum_line_t line = spectrum_highest(spectrum, 2 * band.low_hz, 2 * band.high_hz);
        if (line.index) {
            record->twice_db = level_db(line.power);
            record->twice_prominence_db = level_db(line.prominence);
        }
    }
    if (narrow->blocks && supply_hz / record->pole_pairs > spectrum_top_hz(spectrum)) {
        spectrum_line_t line = spectrum_highest(narrow, supply_hz + band.low_hz - narrow->cell_hz,
                                                supply_hz + band.high_hz + narrow->cell_hz);
        if (line.index) {
            record->shaft_db = level_db(2 * line.power / narrow->supply_power);
            record->shaft_prominence_db = level_db(3 * line.prominence);
            record->shaft_torque = -1.0f;
        }
    }
    measure_pair(sidebands, record);
}

bool race_explained(float hz, const record_t *record) {
    float reach_hz = 0.3f + lesser(hz * record->slip_error, 1.0f);
    float slip_hz = record->slip * record->supply_hz;
    for (int32_t times = -5; times < 4; times++)
        if (near_multiple(hz + 2 * (float)times * slip_hz, record->shaft_hz, reach_hz))
            return true;
    return fabsf(off_multiple(hz, record->supply_hz) - record->swing_hz) < reach_hz;
}

typedef struct {
    float hz, level_db, prominence_db;
} race_t;

static float pair_db(const spectrum_line_t *upper, const spectrum_t *spectrum) {
    return level_db(2 * upper->power / spectrum->supply_power);
}

static float ceiling_db(const spectrum_t *narrow, const spectrum_t *wide, float order,
                        const record_t *record) {
    float low_hz = record->supply_hz + order * record->shaft_hz;
    float high_hz = low_hz + record->race_zone_orders * record->shaft_hz;
    const spectrum_t *spectrum = high_hz < spectrum_top_hz(narrow) ? narrow : wide;
    spectrum_line_t line =
        spectrum_highest(spectrum, low_hz - spectrum->bin_hz, high_hz + spectrum->bin_hz);
    return line.index ? pair_db(&line, spectrum) : NAN;
}

static race_t find_race(const spectrum_t *narrow, const spectrum_t *wide, float order,
                        const record_t *record) {
    float supply_hz = record->supply_hz, last_order = order + RACE_ZONES * record->race_zone_orders;
    float low_hz = supply_hz + order * record->shaft_hz * (1 - record->slip_error);
    float high_hz = supply_hz + last_order * record->shaft_hz * (1 + record->slip_error);
    race_t found = {NAN, NAN, NAN};
    float best = 0.0f;
    for (int32_t pass = 0; pass < 2; pass++) {
        const spectrum_t *spectrum = pass ? wide : narrow;
        float start_hz = pass ? greater(low_hz, spectrum_top_hz(narrow)) : low_hz;
        if (start_hz >= lesser(high_hz, spectrum_top_hz(spectrum)) ||
            low_hz > 0.8f * spectrum_top_hz(wide))
            continue;
        if (isnan(found.level_db)) {
            float floor = spectrum_floor(spectrum, spectrum_first_bin(spectrum, start_hz));
            float least = spectrum_significant(spectrum) * floor / spectrum->supply_power;
            found = (race_t){NAN, level_db(least), 0.0f};
        }
        spectrum_line_t lines[MAX_LINES];
        int32_t count = spectrum_lines(spectrum, start_hz, high_hz, lines);
        for (const spectrum_line_t *upper = lines; upper < lines + count; upper++) {
            float hz = upper->hz - supply_hz, reach_hz = 0.6f * spectrum->cell_hz;
            if (near_multiple(hz, supply_hz, spectrum->cell_hz))
                continue;
            float lower_hz = fabsf(hz - supply_hz);
            spectrum_line_t lower =
                spectrum_highest(spectrum, lower_hz - reach_hz, lower_hz + reach_hz);
            if (lower_hz > supply_hz / 2 && lower.power <= 0.1f * upper->power)
                continue;
            float score = upper->power * (race_explained(hz, record) ? 1.0f : 1000.0f);
            if (score > best)
                best = score,
                found = (race_t){hz, pair_db(upper, spectrum), level_db(upper->prominence)};
        }
    }
    return found;
}

void measure_races(const spectrum_t *narrow, const spectrum_t *wide, const analysis_setup_t *setup,
                   record_t *record) {
    float given = setup->nameplate.bearing_ratio, ratio = given ? given : USUAL_BEARING_RATIO;
    float doubt = given ? BEARING_SKID : BEARING_RATIO_DOUBT,
          half = setup->nameplate.bearing_balls / 2;
    if (!half)
        half = ANY_BEARING_BALLS / 2, ratio = doubt = ANY_BEARING_DOUBT;
    record->outer_race_order = half * (1 - ratio - doubt);
    record->inner_race_order = half * (1 + ratio - doubt);
    record->race_zone_orders = 2 * half * doubt / RACE_ZONES;
    race_t race = find_race(narrow, wide, record->outer_race_order, record);
    record->outer_race_hz = race.hz, record->outer_race_db = race.level_db;
    record->outer_race_prominence_db = race.prominence_db;
    race = find_race(narrow, wide, record->inner_race_order, record);
    record->inner_race_hz = race.hz, record->inner_race_db = race.level_db;
    record->inner_race_prominence_db = race.prominence_db;
    for (int32_t zone = 0; zone < 2 * RACE_ZONES; zone++) {
        float order = zone < RACE_ZONES ? record->outer_race_order : record->inner_race_order;
        order += (float)(zone % RACE_ZONES) * record->race_zone_orders;
        record->race_ceilings_db[zone] = ceiling_db(narrow, wide, order, record);
    }
}

/* Slip, from every source but the rotor's own sidebands. The reference is speed.py. */
#include "measures_stages.h"

static float load_at(float current_ratio, float magnetising, float flux) {
    float active = greater(square(current_ratio) - square(magnetising * flux), 0.0f);
    return sqrtf(active / (1.0f - square(magnetising))) / flux;
}

float current_ratio_at(float load) {
    return sqrtf(square(USUAL_MAGNETISING) + (1.0f - square(USUAL_MAGNETISING)) * square(load));
}

/* Returns the rated frequency, given or likely. */
static float read_rated_speed(const analysis_setup_t *setup, speed_t *speed, record_t *record) {
    float rpm = setup->nameplate.rated_rpm, given_hz = setup->nameplate.rated_hz;
    float nearer_hz = record->supply_hz < 55.0f ? 50.0f : 60.0f;
    for (int32_t attempt = 0; rpm && attempt < 2; attempt++) {
        float hz = given_hz ? given_hz : attempt ? 110.0f - nearer_hz : nearer_hz;
        int32_t pairs = speed->pole_pairs ? speed->pole_pairs : rounded_down(60 * hz / rpm + 1e-4f);
        float slip_hz = (60 * hz - (float)pairs * rpm) / 60;
        if (slip_hz > -1e-3f && slip_hz < 1.5f * MAX_SLIP * hz) {
            speed->pole_pairs = pairs;
            record->rated_slip_hz = slip_hz > 1e-3f ? slip_hz : NAN;
            return hz;
        }
    }
    return given_hz ? given_hz : nearer_hz;
}

static void read_nameplate(const analysis_setup_t *setup, speed_t *speed, record_t *record) {
    float supply_hz = record->supply_hz, rated_amps = setup->nameplate.rated_amps;
    *speed = (speed_t){
        .pole_pairs = (int32_t)setup->nameplate.poles / 2,
        .top_slip_hz = MAX_SLIP * lesser(supply_hz, 50.0f),
        .least_load = NAN,
        .most_load = NAN,
        .high_hz = NAN,
    };
    float flux = speed->flux = lesser(1.0f, read_rated_speed(setup, speed, record) / supply_hz);
    float rated = record->rated_slip_hz, ratio = rated_amps ? record->current_amps / rated_amps : 0;
    if (ratio > 0.15f && ratio < 1.6f) {
        record->current_ratio = ratio;
        float most = rated > 0 ? lesser(0.45f + 0.1f * rated, 0.7f) : 0.7f;
        speed->least_load = load_at(ratio, most, flux) * (1 - RATED_SLIP_TOLERANCE);
        speed->most_load = load_at(ratio, MIN_MAGNETISING, flux) * (1 + RATED_SLIP_TOLERANCE);
    }
    if (!(rated > 0))
        return;
    float top = 1.5f * greater(1.0f, record->current_ratio) * rated / flux + margin_hz(speed);
    speed->top_slip_hz = lesser(top, 0.4f * supply_hz);
    speed->high_hz = (1 + RATED_SLIP_TOLERANCE) * rated / flux;
    if (record->current_ratio > 0) {
        speed->low_hz = speed->least_load * rated, speed->high_hz = speed->most_load * rated;
        float usual = lesser(0.25f + 0.11f * rated, 0.6f);
        float load = greater(load_at(ratio, usual, flux), speed->most_load / 4);
        record->nameplate_slip = load * rated / supply_hz;
    }
}

band_t shaft_band(const speed_t *speed, int32_t pairs, float supply_hz, float cell_hz) {
    float gap_hz = cell_hz * (pairs == 1 ? 2.0f : 0.5f);
    return (band_t){(supply_hz - speed->top_slip_hz) / (float)pairs,
                    supply_hz / (float)pairs - gap_hz};
}

static void from_shaft(speed_t *speed, const spectrum_t *sidebands, float supply_hz) {
    struct {
        spectrum_line_t line;
        int32_t pairs;
    } found[MAX_LINES * MAX_INFERRED_POLE_PAIRS];
    int32_t count = 0;
    for (int32_t pairs = first_pole_pairs(speed); pairs <= last_pole_pairs(speed); pairs++) {
        spectrum_line_t lines[MAX_LINES];
        band_t band = shaft_band(speed, pairs, supply_hz, sidebands->cell_hz);
        int32_t line_count = spectrum_lines(sidebands, band.low_hz, band.high_hz, lines);
        for (const spectrum_line_t *line = lines; line < lines + line_count; line++) {
            if (!speed->pole_pairs && line->power <= MIN_INFERRED_SHAFT_POWER)
                continue;
            int32_t at = count++;
            for (; at > 0 && found[at - 1].line.power < line->power; at--)
                found[at] = found[at - 1];
            found[at].line = *line, found[at].pairs = pairs;
        }
    }
    for (int32_t i = 0; i < count && i < MAX_LINES; i++) {
        const spectrum_line_t *line = &found[i].line;
        float pairs = (float)found[i].pairs, slip_hz = supply_hz - pairs * line->hz;
        float error_hz = pairs * sidebands->cell_hz * (0.05f + 1 / sqrtf(line->prominence));
        float weight = 0.05f * level_db(line->power / found[0].line.power) + 1;
        speed->estimates[speed->count++] = (estimate_t){slip_hz, error_hz + 0.003f * slip_hz,
                                                        weight, SLIP_SHAFT_LINE, found[i].pairs};
    }
}

static void from_slots(speed_t *speed, const spectrum_t *wide, float bars, float supply_hz) {
    float per_slip = bars / (float)speed->pole_pairs, slips_hz[2][MAX_LINES];
    int32_t counts[2] = {0};
    for (int32_t side = 0; side < 2; side++) {
        spectrum_line_t lines[MAX_LINES];
        float still_hz = per_slip * supply_hz + (side ? supply_hz : -supply_hz);
        int32_t count =
            spectrum_lines(wide, still_hz - per_slip * speed->top_slip_hz, still_hz, lines);
        for (int32_t i = 0; i < count; i++)
            if (!near_multiple(lines[i].hz, supply_hz, 0.5f * wide->cell_hz))
                slips_hz[side][counts[side]++] = (still_hz - lines[i].hz) / per_slip;
    }
    for (int32_t side = 0; side < 2; side++)
        for (int32_t rank = 0; rank < counts[side]; rank++) {
            float slip_hz = slips_hz[side][rank];
            float error_hz = 0.3f * wide->cell_hz / per_slip + 0.02f * slip_hz;
            bool paired = false;
            for (int32_t other = 0; other < counts[!side]; other++)
                paired |= fabsf(slips_hz[!side][other] - slip_hz) < error_hz;
            float weight = (paired ? 1.4f : 0.7f) - 0.3f * (float)rank;
            if (slip_hz > 0)
                speed->estimates[speed->count++] =
                    (estimate_t){slip_hz, error_hz, weight, SLIP_SLOT_HARMONIC, speed->pole_pairs};
        }
}

static void choose(speed_t *speed, record_t *record) {
    const estimate_t *end = speed->estimates + speed->count;
    float best = -INFINITY;
    record->slip_confirmed = 0.0f;
    for (const estimate_t *one = speed->estimates; one < end; one++) {
        float support = -INFINITY, score = one->weight + 0.6f * speed_allows(speed, one->slip_hz);
        for (const estimate_t *other = speed->estimates; other < end; other++)
            if (other->source != one->source && estimate_agrees(other, one->slip_hz, one->error_hz))
                support = greater(support, other->weight);
        if (support > -INFINITY)
            score += 1 + support - one->error_hz;
        if (score > best)
            best = score, speed->chosen = one, record->slip_confirmed = support > -INFINITY;
    }
}

static float lag_rad(const record_t *record) {
    float load = record->load;
    if (!(load >= 0))
        return NAN;
    float ratio = record->current_ratio > 0 ? record->current_ratio : current_ratio_at(load);
    float active = (0.88f - 0.04f * lesser(record->rated_slip_hz, 4.0f)) * load + 0.03f;
    float factor = lesser(active / ratio, 0.92f);
    return angle_rad((phasor_t){factor, sqrtf(1 - square(factor))});
}

void measure_speed(const spectrum_t *sidebands, const spectrum_t *wide,
                   const analysis_setup_t *setup, speed_t *speed, record_t *record) {
    float supply_hz = record->supply_hz;
    read_nameplate(setup, speed, record);
    record->poles_inferred = !speed->pole_pairs;
    from_shaft(speed, sidebands, supply_hz);
    if (speed->pole_pairs && setup->nameplate.rotor_bars)
        from_slots(speed, wide, setup->nameplate.rotor_bars, supply_hz);
    choose(speed, record);

    const estimate_t *chosen = speed->chosen;
    if (chosen) {
        speed->pole_pairs = chosen->pole_pairs;
        record->slip = chosen->slip_hz / supply_hz;
        record->slip_error = chosen->error_hz / supply_hz;
        record->slip_source = (float)chosen->source;
        bool outside = speed->high_hz > 0 && !speed_allows(speed, chosen->slip_hz);
        record->slip_disputed = outside && !record->slip_confirmed;
    } else if (record->nameplate_slip > 0) {
        record->slip = record->nameplate_slip, record->slip_source = SLIP_NAMEPLATE;
        float slip_hz = record->slip * supply_hz;
        record->slip_error = greater(speed->high_hz - slip_hz, slip_hz - speed->low_hz) / supply_hz;
    }
    if (speed->pole_pairs) {
        record->pole_pairs = (float)speed->pole_pairs;
        record->shaft_hz = supply_hz * (1 - record->slip) / record->pole_pairs;
    }
    record->load = record->slip * supply_hz / record->rated_slip_hz * speed->flux;
    record->lag_rad = lag_rad(record);
}

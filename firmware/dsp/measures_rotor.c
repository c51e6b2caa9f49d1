/* The line at twice the slip frequency, and its rivals. The reference is rotor.py. */
#include "measures_stages.h"

typedef struct {
    const sidebands_t *sidebands;
    const speed_t *speed;
    float bars;
    record_t *record;
    spectrum_line_t lines[MAX_LINES], own;
    bool rotor_like[MAX_LINES];
    int32_t count;
    float slip_hz; /* that `own` stands for */
} rotor_t;

typedef struct {
    float level, severity, severity_most;
} weight_t;

static float correction(const rotor_t *rotor, float load) {
    float ratio = rotor->record->current_ratio;
    load *= rotor->speed->flux;
    return (ratio > 0 ? ratio : current_ratio_at(load)) / load;
}

static weight_t weigh(const rotor_t *rotor, const spectrum_line_t *line, float slip_hz) {
    const record_t *record = rotor->record;
    const speed_t *speed = rotor->speed;
    slip_hz = greater(slip_hz, 1e-3f);
    float rated_hz = record->rated_slip_hz, load = slip_hz / rated_hz, least, most;
    if (rated_hz > 0) {
        float error_hz = margin_hz(speed);
        float doubt = lesser(1 + error_hz / rated_hz, MAX_LOAD_DOUBT);
        least = load / doubt, most = load * doubt;
        if (record->current_ratio > 0) {
            least = lesser(lesser(greater(least, speed->least_load), load),
                           greater(speed->most_load, 0.01f));
            most = greater(greater(lesser(most, speed->most_load), load), speed->least_load);
            load = greater(load, speed->least_load);
            float by_current = record->nameplate_slip * record->supply_hz / rated_hz;
            least = lesser(least, greater(by_current, slip_hz / (rated_hz + error_hz)));
            most = greater(most, lesser(by_current, slip_hz / greater(rated_hz - error_hz, 1e-3f)));
            if (record->slip_disputed > 0)
                least = lesser(least, greater(speed->least_load, 2 * LIGHT_LOAD));
        }
    } else {
        least = lesser(slip_hz / MAX_RATED_SLIP_HZ, 1.0f), most = 1.0f / speed->flux;
        if (record->current_ratio > 0)
            most = greater(least, speed->most_load), least = greater(least, speed->least_load);
        load = most;
    }
    float level = sqrtf(line->power), cap = SALIENCY_BARS * level;
    float many = greater(rotor->bars / USUAL_BARS, 1.0f);
    float in_bars = BARS_PER_LEVEL * USUAL_BARS * many * level;
    weight_t weight = {
        .level = level * correction(rotor, load),
        .severity =
            lesser(in_bars * correction(rotor, most), load >= LIGHT_LOAD ? cap : cap / 1.5f),
        .severity_most = in_bars * correction(rotor, least),
    };
    if (least * speed->flux >= LIGHT_LOAD)
        weight.severity_most = lesser(weight.severity_most, cap * many);
    return weight;
}

static float swing(const rotor_t *rotor, const spectrum_line_t *line) {
    const record_t *record = rotor->record;
    float axis_rad =
        record->lag_rad > 0 ? record->lag_rad - 0.35f * record->load : USUAL_SWING_AXIS_RAD;
    return sidebands_along(rotor->sidebands, line->index, axis_rad);
}

static float lowest_hz(const speed_t *speed) {
    return greater(speed->low_hz - margin_hz(speed), speed->low_hz / 2.5f);
}

static void find_at_slip(rotor_t *rotor, const estimate_t *chosen) {
    const spectrum_t *spectrum = &rotor->sidebands->both;
    float hz = 2 * chosen->slip_hz, tolerance_hz = 2 * chosen->error_hz + 0.3f * spectrum->cell_hz;
    rotor->slip_hz = chosen->slip_hz;
    for (int32_t i = 0; i < rotor->count && !rotor->own.index; i++)
        if (fabsf(rotor->lines[i].hz - hz) <= tolerance_hz * (rotor->rotor_like[i] ? 3.0f : 1.0f))
            rotor->own = rotor->lines[i];
    if (!rotor->own.index)
        rotor->own = spectrum_highest(spectrum, hz - tolerance_hz, hz + tolerance_hz);
    if (rotor->own.index)
        rotor->record->rotor_offset = fabsf(rotor->own.hz - hz) / tolerance_hz;
}

static void find_by_shape(rotor_t *rotor) {
    const spectrum_t *spectrum = &rotor->sidebands->both;
    record_t *record = rotor->record;
    for (int32_t i = 0; i < rotor->count; i++) {
        rotor->slip_hz = rotor->lines[i].hz / 2;
        if (rotor->rotor_like[i] && record->slip > 0 &&
            speed_allows(rotor->speed, rotor->slip_hz)) {
            rotor->own = rotor->lines[i], record->rotor_offset = 1.0f;
            return;
        }
    }
    rotor->slip_hz = MIN_SLIP * record->supply_hz;
    if (record->rated_slip_hz > 0)
        rotor->slip_hz = greater(rotor->speed->low_hz, 2 * LIGHT_LOAD * record->rated_slip_hz);
    float hz = 2 * rotor->slip_hz;
    if (hz >= MIN_ROTOR_CELLS * spectrum->cell_hz) {
        int32_t index = spectrum_last_bin(spectrum, hz);
        rotor->own = (spectrum_line_t){index, hz, 4 * spectrum_floor(spectrum, index), 1.0f};
    }
}

static void describe_own(const rotor_t *rotor) {
    const spectrum_line_t *own = &rotor->own;
    record_t *record = rotor->record;
    weight_t weight = weigh(rotor, own, rotor->slip_hz);
    sideband_sums_t sums = sidebands_around(rotor->sidebands, own->index, 0);
    if (rotor->speed->chosen && sums.lower + sums.upper > own->power)
        weight.severity_most *= sqrtf((sums.lower + sums.upper) / own->power);
    record->rotor_hz = own->hz, record->rotor_line_db = level_db(own->power);
    record->rotor_prominence_db = level_db(own->prominence);
    bool size_only = sidebands_along(rotor->sidebands, own->index, 0.0f) > SIZE_ONLY_SHAPE;
    record->rotor_swing = rotor->speed->chosen && size_only ? 1.0f : swing(rotor, own);
    record->severity = weight.severity, record->severity_most = weight.severity_most;
    record->rotor_db = level_db(square(weight.level));
    record->broken_bars = BARS_PER_LEVEL * rotor->bars * weight.level;
}

static bool credible(const rotor_t *rotor, float slip_hz, bool rotor_like) {
    const speed_t *speed = rotor->speed;
    bool plausible = !(slip_hz < lowest_hz(speed) || slip_hz > speed->high_hz + margin_hz(speed));
    if (!speed->chosen)
        return rotor_like || plausible || !(rotor->record->current_ratio > 0);
    bool backed = false;
    for (int32_t i = 0; i < speed->count; i++)
        backed |= estimate_agrees(&speed->estimates[i], slip_hz, 0.0f);
    if (rotor->record->slip_confirmed)
        return rotor_like && backed;
    float plate_hz = rotor->record->nameplate_slip * rotor->record->supply_hz;
    bool favoured = 1.5f * fabsf(slip_hz - plate_hz) < fabsf(speed->chosen->slip_hz - plate_hz);
    return backed || (plausible && (rotor_like || favoured || rotor->record->slip_disputed > 0));
}

static void describe_others(const rotor_t *rotor) {
    record_t *record = rotor->record;
    for (int32_t i = 0; i < rotor->count; i++) {
        const spectrum_line_t *line = &rotor->lines[i];
        if (line->index == rotor->own.index && record->rotor_offset >= 0)
            continue;
        if (credible(rotor, line->hz / 2, rotor->rotor_like[i])) {
            float most = weigh(rotor, line, line->hz / 2).severity_most;
            if (!(most <= record->rival_severity))
                record->rival_severity = most,
                record->rival_slip = line->hz / 2 / record->supply_hz;
        } else if (!rotor->rotor_like[i] && isnan(record->swing_hz)) {
            record->swing_hz = line->hz, record->swing_db = level_db(line->power);
        }
    }
}

void measure_rotor(const sidebands_t *sidebands, const speed_t *speed, float bars,
                   record_t *record) {
    const spectrum_t *spectrum = &sidebands->both;
    rotor_t rotor = {.sidebands = sidebands, .speed = speed, .bars = bars, .record = record};
    float top_slip_hz = speed->top_slip_hz;
    if (!speed->chosen)
        top_slip_hz = greater(top_slip_hz, OVERLOAD_SLIP * lesser(record->supply_hz, 50.0f));
    spectrum_line_t lines[MAX_LINES];
    int32_t count =
        spectrum_lines(spectrum, MIN_ROTOR_CELLS * spectrum->cell_hz, 2 * top_slip_hz, lines);
    for (const spectrum_line_t *line = lines; line < lines + count; line++)
        if (!speed->chosen || fabsf(line->hz - record->shaft_hz) > spectrum->cell_hz) {
            rotor.rotor_like[rotor.count] = swing(&rotor, line) < SWING_SHAPE;
            rotor.lines[rotor.count++] = *line;
        }
    if (speed->chosen)
        find_at_slip(&rotor, speed->chosen);
    else
        find_by_shape(&rotor);
    float least_hz = rotor.slip_hz;
    if (!(record->rotor_offset >= 0) && !speed->chosen && record->rated_slip_hz > 0) {
        float floor_hz =
            greater(MIN_SLIP * record->supply_hz, 2 * LIGHT_LOAD * record->rated_slip_hz);
        least_hz = lesser(least_hz, greater(floor_hz, lowest_hz(speed)));
    }
    record->rotor_periods = 2 * least_hz / spectrum->cell_hz;
    if (rotor.own.index)
        describe_own(&rotor);
    describe_others(&rotor);
}

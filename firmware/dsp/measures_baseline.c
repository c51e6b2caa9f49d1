/* What has changed since a healthy record. The reference is baseline.py. */
#include "measures.h"
#include "measures_stages.h"

static float apart(float one, float other) {
    return fabsf(one - other) / greater(greater(fabsf(one), fabsf(other)), 1e-9f);
}

static float share(float value, float low, float high) {
    return lesser(greater((value - low) / (high - low), 0.0f), 1.0f);
}

static int32_t zone_of(float hz, float first_order, const record_t *record) {
    float zone = (hz / record->shaft_hz - first_order) / record->race_zone_orders;
    return rounded_down(lesser(greater(-2.0f, zone), RACE_ZONES + 1));
}

static float race_rise_db(const record_t *now, const record_t *then, float to_amps_db, float moved,
                          bool inner) {
    float hz = inner ? now->inner_race_hz : now->outer_race_hz;
    float now_db = (inner ? now->inner_race_db : now->outer_race_db) + to_amps_db;
    float then_hz = inner ? then->inner_race_hz : then->outer_race_hz;
    float then_db = inner ? then->inner_race_db : then->outer_race_db;
    float first_order = inner ? then->inner_race_order : then->outer_race_order;
    if (!(hz > 0 && first_order > 0))
        return now_db - then_db;
    float moved_hz = hz * then->shaft_hz / now->shaft_hz;
    float doubt_hz = hz * (now->slip_error + then->slip_error);
    doubt_hz += hz + now->supply_hz < NARROW_TOP_HZ ? 0.12f : 0.6f;
    bool suspect = race_explained(hz, now);
    bool alike = moved < 0.5f && !(now->severity > WATCH_BARS);
    bool clear = RACE_ZONES * then->race_zone_orders < 0.1f * first_order || alike;
    if (fabsf(moved_hz - then_hz) < doubt_hz && (clear || !suspect))
        return now_db - then_db - (suspect && now->shaft_rise_db > 0 ? now->shaft_rise_db : 0.0f);
    int32_t zone = zone_of(lesser(hz, moved_hz) - doubt_hz, first_order, then);
    int32_t last = zone_of(greater(hz, moved_hz) + doubt_hz, first_order, then);
    if (suspect || zone < -1 || last > RACE_ZONES)
        return 0.0f;
    const float *ceilings_db = then->race_ceilings_db + inner * RACE_ZONES;
    zone = zone < 0 ? 0 : zone < RACE_ZONES ? zone : RACE_ZONES - 1;
    float ceiling_db = ceilings_db[zone];
    while (++zone <= last && zone < RACE_ZONES)
        ceiling_db = greater(ceiling_db, ceilings_db[zone]);
    float rise_db = now_db - ceiling_db;
    return clear || rise_db < WATCH_RISE_DB ? rise_db : NAN;
}

static phasor_t negative(const record_t *record, int32_t gains) {
    return (phasor_t){record->negative_re - (float)gains * record->zero_re,
                      record->negative_im + (float)gains * record->zero_im};
}

static float negative_change(const record_t *now, const record_t *then, float growth,
                             bool reloaded) {
    float by_current_rad = -logf(growth), by_slip_rad = 1.3f * (now->lag_rad - then->lag_rad);
    if (isnan(by_slip_rad))
        by_slip_rad = greater(lesser(3 * by_current_rad, 0.9f), -0.9f);
    float first = lesser(lesser(0.35f * by_current_rad, 0.75f * by_current_rad), by_slip_rad);
    float last = greater(greater(0.35f * by_current_rad, 0.75f * by_current_rad), by_slip_rad);
    float least = INFINITY;
    for (int32_t step = reloaded ? 0 : -1; step < 9; step++) {
        phasor_t turn = phasor_at((first + (last - first) * (float)step / 8) / TAU);
        phasor_t factor = step < 0 ? (phasor_t){1.0f, 0.0f} : scaled(turn, 1 / growth);
        for (int32_t gains = 0; gains < 2; gains++) {
            phasor_t expected = times(negative(then, gains), factor);
            least = lesser(least, size_of(minus(negative(now, gains), expected)));
        }
    }
    return least;
}

void measures_compare(record_t *now, const record_t *then) {
    now->baseline = -1.0f;
    if (!(apart(now->supply_hz, then->supply_hz) < 0.05f && then->current_amps > 0))
        return;
    now->baseline = 1.0f;
    now->rotor_rise_db = now->rotor_db - then->rotor_db;
    float growth = now->current_amps / then->current_amps, to_amps_db = level_db(square(growth));

    bool same_poles = now->pole_pairs == then->pole_pairs;
    bool timed = same_poles && lesser(now->slip_source, then->slip_source) >= SLIP_SLOT_HARMONIC;
    float moved = share(apart(now->slip, then->slip), 0.03f, 0.15f);
    if (timed) {
        to_amps_db *= moved;
    } else {
        moved = share(apart(now->current_amps, then->current_amps), 0.02f, 0.1f);
        to_amps_db = now->load > 0 ? to_amps_db : lesser(to_amps_db, 0.0f);
    }
    float ripple_db = TORQUE_RIPPLE_DB * moved;
    if (timed && moved < 0.5f)
        now->twice_rise_db = now->twice_db - then->twice_db + to_amps_db - ripple_db;
    if (!(timed && now->rated_slip_hz > 0))
        now->pair_rise_db = now->pair_db - then->pair_db + lesser(to_amps_db, 0.0f) - ripple_db;
    if (!isnan(then->shaft_torque))
        ripple_db *= share(then->shaft_torque, 0.4f, 0.65f);
    float slip_apart = then->slip >= 0 ? fabsf(now->slip - then->slip) : now->slip;
    if (same_poles && !(slip_apart * now->supply_hz > 50 * MAX_SLIP))
        now->shaft_rise_db = now->shaft_db - then->shaft_db + to_amps_db - ripple_db;
    now->outer_race_rise_db = race_rise_db(now, then, to_amps_db, moved, false);
    now->inner_race_rise_db = race_rise_db(now, then, to_amps_db, moved, true);

    if (now->channels == CHANNELS && then->channels == CHANNELS)
        now->negative_change = negative_change(now, then, growth, timed && moved == 1.0f);
}

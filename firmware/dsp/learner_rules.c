/* How the rules learn: a load is the part of a record that later windows are compared with.
 * The reference is host/sideband/diagnosis/learned.py. */
#include "analysis_rules.h"
#include "learner.h"
#include "learner_config.h"
#include "measures.h"
#include "measures_math.h"

#include <string.h>

static const load_t *loads;
static int32_t load_count;

static void shrink(const record_t *record, load_t *load) {
    for (int at = 0; at < LOAD_FLOATS; at++)
        load->values[at] = record->values[kept_fields[at]];
}

static float apart(const load_t *one, const load_t *other, int at, float least) {
    float a = one->values[at], b = other->values[at];
    return fabsf(a - b) / greater(greater(a, b), least);
}

static float distance(const load_t *one, const load_t *other) {
    float supply = apart(one, other, KEPT_SUPPLY_HZ, 1e-9f) / SUPPLY_REACH;
    float current = apart(one, other, KEPT_CURRENT_AMPS, 1e-9f);
    bool timed = one->values[KEPT_POLE_PAIRS] == other->values[KEPT_POLE_PAIRS] &&
                 one->values[KEPT_SLIP_SOURCE] >= SLIP_TACHOMETER &&
                 other->values[KEPT_SLIP_SOURCE] >= SLIP_TACHOMETER;
    if (!timed)
        return greater(current / CURRENT_REACH, supply);
    float slip = apart(one, other, KEPT_SLIP, LEAST_SLIP) / SLIP_REACH;
    return greater(greater(current / TIMED_CURRENT_REACH, slip), supply);
}

static const record_t *choose(record_t *now) {
    static record_t then;
    const load_t *nearest = NULL;
    float least = INFINITY;
    load_t present;
    shrink(now, &present);
    for (int32_t at = 0; at < load_count; at++) {
        float away = distance(&present, &loads[at]);
        if (away < least)
            least = away, nearest = &loads[at];
    }
    if (!nearest) {
        now->baseline = load_count == LOADS_STALE ? -2.0f : -1.0f;
        return NULL;
    }
    for (int at = 0; at < LOAD_FLOATS; at++)
        then.values[kept_fields[at]] = nearest->values[at];
    if (least < 1.0f)
        return &then;
    record_t compared = *now;
    measures_compare(&compared, &then);
    if (compared.negative_change < OWN_UNBALANCE_CHANGE)
        now->negative_change = compared.negative_change;
    now->baseline = -1.0f;
    return NULL;
}

static void compare_with(const load_t *given, int32_t count) {
    loads = given;
    load_count = count;
    rules_use_baseline(count ? choose : NULL);
}

static uint8_t take(const analysis_result_t *result, load_t *load) {
    record_t record;
    memcpy(&record, result->values, sizeof record);
    record.baseline = 0.0f;
    shrink(&record, load);
    return rules_unfit(&record);
}

static void merge(load_t *load, const load_t *window, uint32_t windows) {
    for (int at = FIRST_AVERAGED; at < LOAD_FLOATS; at++) {
        float *kept = &load->values[at], value = window->values[at];
        if (isnan(*kept) || at >= FIRST_CEILING)
            *kept = *kept > value || isnan(value) ? *kept : value;
        else if (!isnan(value))
            *kept += (value - *kept) / (float)(windows + 1);
    }
}

const learner_t *analysis_learner(void) {
    static const learner_t learner = {LOAD_LAYOUT, compare_with, take, distance, merge};
    return &learner;
}

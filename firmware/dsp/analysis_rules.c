/* The diagnosis rules as the image's analysis. The table is host/sideband/diagnosis/rules.py.
 * Its values are the record, then for each finding the index of the rule that decided it. */
#include "analysis_rules.h"

#include "analysis.h"
#include "measures.h"
#include "rules_table.h"

#include <math.h>
#include <stdbool.h>

const uint32_t analysis_window_frames = RULES_WINDOW_FRAMES;

static rules_baseline_t *choose_baseline;

void rules_use_baseline(rules_baseline_t *choose) {
    choose_baseline = choose;
}

void analysis_begin(void *workspace, const analysis_setup_t *setup) {
    measures_begin(workspace, setup, RULES_WINDOW_FRAMES);
}

void analysis_feed(const uint16_t *frames) {
    measures_feed(frames);
}

static bool passes(const rule_test_t *test, const record_t *record) {
    float value = record->values[test->field];
    switch (test->check) {
    case CHECK_AT_LEAST:
        return value >= test->limit;
    case CHECK_BELOW:
        return value < test->limit;
    case CHECK_EQUAL:
        return value == test->limit;
    default:
        return isnan(value);
    }
}

static bool holds(const rule_t *rule, const record_t *record) {
    for (int i = 0; i < rule->test_count; i++)
        if (!passes(&rule->tests[i], record))
            return false;
    return true;
}

/* The table ends in a rule with no tests for each finding. */
static const rule_t *decide(int finding, const record_t *record) {
    for (const rule_t *rule = rules;; rule++)
        if (rule->findings >> finding & 1 && holds(rule, record))
            return rule;
}

uint8_t rules_unfit(const record_t *record) {
    for (size_t at = 0; at < sizeof rules / sizeof *rules; at++)
        if (rules[at].reason && holds(&rules[at], record))
            return rules[at].reason;
    return REASON_NONE;
}

static void sum_up(const rule_t *const *decided, analysis_result_t *result) {
    const rule_t *rotor = decided[FINDING_ROTOR], *stator = decided[FINDING_STATOR];
    result->status = STATUS_OK;
    for (int finding = 0; finding < FINDINGS; finding++)
        if (decided[finding]->state > result->status)
            result->status = decided[finding]->state;
    bool stator_passes = stator->state == STATUS_OK || stator == &rules[RULE_ONE_PHASE];
    uint8_t reason = rotor->reason ? rotor->reason : decided[FINDING_MECHANICAL]->reason;
    if (result->status == STATUS_OK && (reason || rotor->state != STATUS_OK || !stator_passes)) {
        result->status = reason == REASON_STOPPED ? STATUS_STOPPED : STATUS_UNKNOWN;
        result->reason = reason ? reason : REASON_UNDECIDED;
    }
}

void analysis_finish(analysis_result_t *result) {
    measures_result_t *measured = measures_finish();
    record_t *record = &measured->record;
    const record_t *baseline = choose_baseline ? choose_baseline(record) : 0;
    if (baseline)
        measures_compare(record, baseline);

    float *values = measured->spare;
    const rule_t *decided[FINDINGS];
    for (int field = 0; field < RECORD_FIELDS; field++)
        values[field] = record->values[field];
    for (int finding = 0; finding < FINDINGS; finding++) {
        decided[finding] = decide(finding, record);
        values[RECORD_FIELDS + finding] = (float)(decided[finding] - rules);
    }
    *result = (analysis_result_t){
        .label = -1,
        .confidence = NAN,
        .supply_hz = record->supply_hz,
        .value_count = RECORD_FIELDS + FINDINGS,
        .values = values,
    };
    for (int channel = 0; channel < CHANNELS; channel++)
        result->rms_amps[channel] = measured->rms_amps[channel];
    sum_up(decided, result);
}

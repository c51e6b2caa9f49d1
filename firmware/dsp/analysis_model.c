/* A trained model as the image's analysis: features, a score for each phase, one verdict.
 * The reference is Model.reference in host/sideband/model/model.py. */
#include "analysis.h"
#include "feature_set.h"
#include "model.h"
#include "verdict_config.h"

#include <string.h>

_Static_assert((FEATURES_ROWS + 1) * VERDICT_CLASSES <= FEATURES_SPARE_FLOATS,
               "the scores must fit behind the features");

const uint32_t analysis_window_frames = FEATURES_WINDOW_FRAMES;

static analysis_setup_t setup;

_Static_assert(sizeof verdict_nameplate == sizeof setup.nameplate, "one is a copy of the other");

void analysis_begin(void *workspace, const analysis_setup_t *given) {
    static const float no_nameplate[sizeof verdict_nameplate / sizeof(float)];
    setup = *given;
    if (!memcmp(&setup.nameplate, no_nameplate, sizeof no_nameplate))
        memcpy(&setup.nameplate, verdict_nameplate, sizeof verdict_nameplate);
    features_begin(workspace, &setup);
}

void analysis_feed(const uint16_t *frames) {
    features_feed(frames);
}

static void score_row(const float *row, float *scores) {
#if VERDICT_HAS_PROBA
    model_predict_proba(row, scores);
#else
    int vote = model_predict(row);
    for (int c = 0; c < VERDICT_CLASSES; c++)
        scores[c] = c == vote ? 1.0f : 0.0f;
#endif
}

/* The class with the highest share, or -1 where votes are tied. */
static int winner(const float *shares) {
    int best = 0, tied = 0;
    for (int c = 1; c < VERDICT_CLASSES; c++) {
        if (shares[c] > shares[best])
            best = c, tied = 0;
        else if (shares[c] == shares[best])
            tied = 1;
    }
    return tied && !VERDICT_HAS_PROBA ? -1 : best;
}

static uint8_t check_envelope(const features_result_t *features) {
    if (features->reason != REASON_NONE)
        return features->reason;
    if (features->supply_hz < VERDICT_SUPPLY_MIN_HZ || features->supply_hz > VERDICT_SUPPLY_MAX_HZ)
        return REASON_SUPPLY_OUTSIDE_TRAINING;
    float level = 0.0f;
    for (uint32_t channel = 0; channel < setup.channels; channel++)
        level += features->rms_amps[channel];
    level /= (float)setup.channels;
    if (level < VERDICT_CURRENT_MIN_AMPS || level > VERDICT_CURRENT_MAX_AMPS)
        return REASON_CURRENT_OUTSIDE_TRAINING;
    for (int i = 0; i < features->rows * FEATURES_COUNT; i++)
        if (!__builtin_isfinite(features->values[i]))
            return REASON_NOT_FINITE;
    if (VERDICT_NEEDS_RATINGS && !(setup.nameplate.rated_rpm && setup.nameplate.rated_amps))
        return REASON_NO_RATINGS;
    for (int row = 0; row < features->rows; row++)
        if (VERDICT_LACKS_MEASURE(features->values + row * FEATURES_COUNT))
            return REASON_NOT_MEASURED;
    return REASON_NONE;
}

void analysis_finish(analysis_result_t *result) {
    features_result_t features;
    features_finish(&features);

    float *scores = features.values + features.rows * FEATURES_COUNT;
    float *shares = scores + features.rows * VERDICT_CLASSES;
    for (int row = 0; row < features.rows; row++)
        score_row(features.values + row * FEATURES_COUNT, scores + row * VERDICT_CLASSES);
    for (int c = 0; c < VERDICT_CLASSES; c++) {
        float sum = 0.0f;
        for (int row = 0; row < features.rows; row++)
            sum += scores[row * VERDICT_CLASSES + c];
        shares[c] = sum / (float)features.rows;
    }

    int label = winner(shares);
    uint8_t reason = check_envelope(&features);
    if (reason == REASON_NONE && label < 0)
        reason = REASON_NO_MAJORITY;

    *result = (analysis_result_t){
        .status = reason == REASON_STOPPED ? STATUS_STOPPED : STATUS_UNKNOWN,
        .reason = reason,
        .label = -1,
        .confidence = __builtin_nanf(""),
        .supply_hz = features.supply_hz,
        .value_count = (uint32_t)(shares + VERDICT_CLASSES - features.values),
        .values = features.values,
    };
    for (uint32_t channel = 0; channel < setup.channels; channel++)
        result->rms_amps[channel] = features.rms_amps[channel];
    if (reason == REASON_NONE) {
        result->status = verdict_status_of_class[label];
        result->label = (int16_t)label;
        if (VERDICT_HAS_PROBA)
            result->confidence = shares[label];
    }
}

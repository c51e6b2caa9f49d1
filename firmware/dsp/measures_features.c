/* The measures as a feature set. The reference is host/sideband/features/measures.py. */
#include "feature_set.h"
#include "measures.h"
#include "measures_columns.h"

_Static_assert(FEATURES_COUNT + FEATURES_SPARE_FLOATS <= MEASURES_SPARE_FLOATS,
               "the features must fit in the spare room");

void features_begin(void *workspace, const analysis_setup_t *setup) {
    measures_begin(workspace, setup, FEATURES_WINDOW_FRAMES);
}

void features_feed(const uint16_t *frames) {
    measures_feed(frames);
}

void features_finish(features_result_t *result) {
    const measures_result_t *measured = measures_finish();
    uint8_t reason = (uint8_t)measured->record.condition;
    *result = (features_result_t){
        .reason = reason == REASON_TOO_SHORT ? REASON_NO_SUPPLY_LINE : reason,
        .rows = 1,
        .supply_hz = measured->record.supply_hz,
        .values = measured->spare,
    };
    for (int channel = 0; channel < CHANNELS; channel++)
        result->rms_amps[channel] = measured->rms_amps[channel];
    for (int column = 0; column < FEATURES_COUNT; column++) {
        float value = measured->record.values[measures_column_fields[column]];
        result->values[column] = __builtin_isfinite(value) ? value : measures_column_fills[column];
    }
}

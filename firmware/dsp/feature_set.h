/* A feature set. One implementation is linked in, with its generated features_config.h:
 * FEATURES_WINDOW_FRAMES, FEATURES_ROWS (1, or 3 for a row a phase) and FEATURES_COUNT. */
#ifndef FEATURE_SET_H
#define FEATURE_SET_H

#include "analysis_types.h"
#include "features_config.h"

typedef struct {
    uint8_t reason; /* REASON_NONE, or why the window is not fit to judge */
    uint8_t rows;   /* at most FEATURES_ROWS */
    float supply_hz;
    float rms_amps[CHANNELS];
    /* rows * FEATURES_COUNT values in the workspace, with FEATURES_SPARE_FLOATS free behind them */
    float *values;
} features_result_t;

#define FEATURES_SPARE_FLOATS 512

/* These follow the rules of analysis_begin, analysis_feed and analysis_finish. */
void features_begin(void *workspace, const analysis_setup_t *setup);
void features_feed(const uint16_t *frames);
void features_finish(features_result_t *result);

#endif

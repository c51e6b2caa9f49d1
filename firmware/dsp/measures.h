/* The measures of a diagnosis: one window of current in, one flat record out.
 * The reference, the constants and the reasons for them are in host/sideband/diagnosis/. */
#ifndef MEASURES_H
#define MEASURES_H

#include "analysis_types.h"
#include "measures_config.h"

typedef struct {
    record_t record;
    float rms_amps[CHANNELS];
    float *spare; /* MEASURES_SPARE_FLOATS in the workspace */
} measures_result_t;

#define MEASURES_SPARE_FLOATS 4096

/* These follow the rules of analysis_begin, analysis_feed and analysis_finish. A window lasts
 * from 0.5 to 30 s. The result lies in the workspace. */
void measures_begin(void *workspace, const analysis_setup_t *setup, uint32_t window_frames);
void measures_feed(const uint16_t *frames);
measures_result_t *measures_finish(void);

/* Fills in what has changed since a healthy record of the same motor. */
void measures_compare(record_t *now, const record_t *then);

#endif

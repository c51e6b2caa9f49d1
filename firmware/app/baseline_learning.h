/* Learning, from a user's request until the load is in the baseline. A restart ends it. */
#ifndef BASELINE_LEARNING_H
#define BASELINE_LEARNING_H

#include <stdbool.h>

#include "analysis_types.h"
#include "protocol.h"

/* Learns the load that the motor carries; or, given seconds, each that it holds for that long.
 * False in an image that cannot learn. */
bool learning_begin(uint32_t seconds, bool force);
void learning_stop(void);
bool learning_now(void);

/* After each live window, and after the alarm has judged it. */
void learning_take(const analysis_result_t *result);

/* Fills in its part of the reply. */
void learning_describe(msg_baseline_t *reply);

#endif

/* From the verdicts on single windows to the state that the LED and the relay show. A finding must
 * persist to be raised and stay away longer to clear; a start or a stop raises none. */
#ifndef ALARM_H
#define ALARM_H

#include <stdbool.h>

#include "analysis_types.h"

void alarm_judge(const analysis_result_t *result, uint32_t window_ms);
uint8_t alarm_state(void); /* STATUS_... */

/* A channel has been dead for as long as a finding takes to be raised. */
bool alarm_sensor_lost(void);

/* A user's acknowledgement. A fault that is still there is raised again. */
void alarm_clear(void);

#endif

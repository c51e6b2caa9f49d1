/* The healthy motor, load by load, in flash. It changes only when a user asks. */
#ifndef BASELINE_H
#define BASELINE_H

#include <stdbool.h>

#include "learner.h"
#include "protocol.h"

uint8_t baseline_state(void); /* BASELINE_STATE_... */

/* Ends a live window, against the baseline. A replayed one never meets it. */
void baseline_finish_window(analysis_result_t *result);

/* The place for a load: that of the one which it is to replace, or else the first that is free.
 * PROTOCOL_MAX_LOADS when there is none. A baseline that is not valid counts as empty. */
uint32_t baseline_place(const load_t *load);
/* False, with nothing changed, if the flash failed. Only while the board watches its motor. */
bool baseline_save(uint32_t place, const load_t *load);
bool baseline_forget(void);

/* Fills in the baseline's part of the reply, and sends it with the loads. */
void baseline_send(msg_baseline_t *reply);

#endif

/* What the rules offer beyond analysis.h. */
#ifndef ANALYSIS_RULES_H
#define ANALYSIS_RULES_H

#include "measures_config.h"

/* Gives the healthy record to compare a window with, or NULL. Where baselines were learned but
 * none fits these conditions, it also sets now->baseline to -1, or to -2 if they are stale. */
typedef const record_t *rules_baseline_t(record_t *now);

/* Lasts from window to window. With NULL, as at the start, no window is compared. */
void rules_use_baseline(rules_baseline_t *choose);

/* Why the window is unfit to judge, even if a fault shows in it; or REASON_NONE. */
uint8_t rules_unfit(const record_t *record);

#endif

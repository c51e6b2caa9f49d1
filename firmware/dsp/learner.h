/* What an analysis offers if it can learn a baseline. The rules can; a trained model cannot. */
#ifndef LEARNER_H
#define LEARNER_H

#include "analysis_types.h"

/* The healthy motor at one load. Only the learner knows what the values are. */
typedef struct {
    float values[LOAD_FLOATS];
} load_t;

#define LOADS_STALE (-1)

typedef struct {
    uint32_t layout; /* changes whenever a load's values would be read otherwise */

    /* Until the next call, windows are compared with these loads. The count may be LOADS_STALE. */
    void (*compare_with)(const load_t *loads, int32_t count);

    /* Takes a load from a window. Returns REASON_NONE, or why the window is unfit. */
    uint8_t (*take)(const analysis_result_t *result, load_t *load);

    /* Below 1, one load can stand for the other. */
    float (*distance)(const load_t *one, const load_t *other);

    /* Adds a window to a load that was made of `windows` others. */
    void (*merge)(load_t *load, const load_t *window, uint32_t windows);
} learner_t;

/* NULL if this image's analysis does not learn. */
const learner_t *analysis_learner(void);

#endif

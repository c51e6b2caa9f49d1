#include "baseline.h"

#include <string.h>

#include "arena.h"
#include "events.h"
#include "server.h"
#include "settings.h"
#include "store.h"
#include "window.h"

/* Raise it when stored_t changes. It stays the first word. */
#define FORMAT 1
/* A load this near to a new one is the same load, learned again. */
#define SAME_LOAD 0.5f

/* Only the loads in use are stored. */
typedef struct {
    uint32_t format, layout, count;
    msg_setup_t setup; /* that they were learned with */
    load_t loads[PROTOCOL_MAX_LOADS];
} stored_t;

_Static_assert(sizeof(stored_t) <= ARENA_SCRATCH_BYTES &&
                   sizeof(stored_t) <= STORE_MAX_RECORD_BYTES,
               "the baseline must fit the scratch, and a record");

__attribute__((weak)) const learner_t *analysis_learner(void) {
    return NULL;
}

static size_t bytes_for(uint32_t count) {
    return offsetof(stored_t, loads) + count * sizeof(load_t);
}

/* Sets *found only where the loads can be read. */
static uint8_t look_up(const msg_setup_t *setup, const stored_t **found) {
    size_t bytes = 0;
    const stored_t *stored = store_newest(RECORD_BASELINE, &bytes);
    const learner_t *learner = analysis_learner();
    if (!bytes) {
        return BASELINE_STATE_NONE;
    }
    if (bytes < bytes_for(1) || stored->format != FORMAT || stored->count > PROTOCOL_MAX_LOADS ||
        bytes != bytes_for(stored->count) || (learner && stored->layout != learner->layout)) {
        return BASELINE_STATE_OTHER_VERSION;
    }
    *found = stored;
    return memcmp(&stored->setup, setup, sizeof *setup) ? BASELINE_STATE_STALE
                                                        : BASELINE_STATE_LEARNED;
}

static const stored_t *valid(void) {
    const stored_t *stored = NULL;
    return look_up(&settings_get()->setup, &stored) == BASELINE_STATE_LEARNED ? stored : NULL;
}

uint8_t baseline_state(void) {
    const stored_t *stored;
    return look_up(&settings_get()->setup, &stored);
}

void baseline_finish_window(analysis_result_t *result) {
    const learner_t *learner = analysis_learner();
    if (!learner) {
        window_finish(result);
        return;
    }
    const stored_t *stored = NULL;
    uint8_t state = look_up(window_setup(), &stored);
    if (state == BASELINE_STATE_LEARNED) {
        learner->compare_with(stored->loads, (int32_t)stored->count);
    } else if (state != BASELINE_STATE_NONE) {
        learner->compare_with(NULL, LOADS_STALE);
    }
    window_finish(result);
    learner->compare_with(NULL, 0);
}

uint32_t baseline_place(const load_t *load) {
    const stored_t *stored = valid();
    uint32_t count = stored ? stored->count : 0, place = count;
    float least = SAME_LOAD;
    for (uint32_t at = 0; at < count; at++) {
        float away = analysis_learner()->distance(load, &stored->loads[at]);
        if (away < least) {
            least = away;
            place = at;
        }
    }
    return place;
}

bool baseline_save(uint32_t place, const load_t *load) {
    const stored_t *old = valid();
    stored_t *next = (stored_t *)arena.scratch;
    if (old) {
        memcpy(next, old, bytes_for(old->count));
    } else {
        *next = (stored_t){FORMAT, analysis_learner()->layout, .setup = settings_get()->setup};
    }
    next->loads[place] = *load;
    next->count += place == next->count;
    if (!store_save(RECORD_BASELINE, next, bytes_for(next->count))) {
        return false;
    }
    events_add(EVENT_KIND_LOAD_LEARNED, (uint8_t)(place + 1));
    return true;
}

bool baseline_forget(void) {
    if (baseline_state() == BASELINE_STATE_NONE) {
        return true;
    }
    if (!store_save(RECORD_BASELINE, "", 0)) {
        return false;
    }
    events_add(EVENT_KIND_BASELINE_FORGOTTEN, 0);
    return true;
}

void baseline_send(msg_baseline_t *reply) {
    const stored_t *stored = NULL;
    reply->state = look_up(&settings_get()->setup, &stored);
    reply->load_layout = stored ? stored->layout : 0;
    uint32_t window = reply->window;
    size_t bytes = reply->paged_bytes = stored ? stored->count * sizeof(load_t) : 0;
    server_send(MSG_BASELINE, sizeof *reply);
    server_send_pages(window, stored ? stored->loads : NULL, bytes);
}

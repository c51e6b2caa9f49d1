#include "baseline_learning.h"

#include <string.h>

#include "baseline.h"
#include "events.h"
#include "settings.h"
#include "window.h"

/* Windows this near to each other are of one steady load. */
#define STEADY 0.35f
/* As for the alarm, one flagged window alone proves nothing. */
#define FLAGGED_WINDOWS 2

static uint8_t progress = LEARNING_IDLE, reason, gathered, flagged;
static bool forced, timed;
static uint16_t places_learned; /* a bit for each */
static uint32_t windows_left;
static msg_setup_t setup; /* of the windows gathered */
static load_t load;

_Static_assert(PROTOCOL_MAX_LOADS <= 8 * sizeof places_learned, "each load needs a bit");

static void end(uint8_t how) {
    progress = how;
    events_add(EVENT_KIND_LEARNING_ENDED, how);
}

static bool refused(void) {
    return !forced && (events_level() > STATUS_OK || flagged >= FLAGGED_WINDOWS);
}

bool learning_begin(uint32_t seconds, bool force) {
    if (!analysis_learner()) {
        end(LEARNING_HAS_MODEL);
        return false;
    }
    /* A request that is sent again changes nothing, and so is logged once. */
    if (!learning_now() || force != forced) {
        events_add(EVENT_KIND_LEARNING_BEGAN, force);
    }
    progress = LEARNING_UNDER_WAY;
    forced = force;
    timed = seconds;
    reason = REASON_NONE;
    gathered = flagged = places_learned = 0;
    /* The window under way counts as a whole one, so one more makes up the time. */
    windows_left = timed ? seconds * 1000 / window_ms() + 1 : PROTOCOL_LEARN_PATIENCE_WINDOWS;
    windows_left = windows_left > PROTOCOL_LEARN_WINDOWS ? windows_left : PROTOCOL_LEARN_WINDOWS;
    if (refused()) {
        end(LEARNING_FLAGGED);
    }
    return true;
}

bool learning_now(void) {
    return progress == LEARNING_UNDER_WAY;
}

void learning_stop(void) {
    if (learning_now()) {
        end(LEARNING_CALLED_OFF);
    }
}

static void gather(const analysis_result_t *result) {
    const learner_t *learner = analysis_learner();
    load_t window;
    reason = learner->take(result, &window);
    bool sound = forced || result->status < STATUS_WATCH;
    flagged = sound ? 0 : flagged + 1;
    if (memcmp(&setup, window_setup(), sizeof setup)) {
        setup = *window_setup();
        gathered = places_learned = 0;
    }
    if (reason != REASON_NONE || !sound || memcmp(&setup, &settings_get()->setup, sizeof setup)) {
        gathered = 0;
    } else if (gathered && learner->distance(&load, &window) < STEADY) {
        learner->merge(&load, &window, gathered++);
    } else {
        reason = gathered ? REASON_UNSTEADY : REASON_NONE;
        load = window;
        gathered = 1;
    }
}

static void keep(void) {
    gathered = 0;
    uint32_t place = baseline_place(&load);
    if (place == PROTOCOL_MAX_LOADS) {
        end(LEARNING_FULL);
    } else if (places_learned >> place & 1) {
        return; /* once is enough: learning it over and over would follow a growing fault */
    } else if (baseline_save(place, &load)) {
        places_learned |= 1u << place;
    } else {
        end(LEARNING_FLASH_FAILED);
    }
}

void learning_take(const analysis_result_t *result) {
    if (!learning_now()) {
        return;
    }
    gather(result);
    if (refused()) {
        end(LEARNING_FLAGGED);
    } else if (gathered == PROTOCOL_LEARN_WINDOWS) {
        keep();
    }
    if (learning_now() && (!--windows_left || (places_learned && !timed))) {
        end(places_learned ? LEARNING_DONE : LEARNING_NOT_STEADY);
    }
}

void learning_describe(msg_baseline_t *reply) {
    reply->learning = progress;
    reply->gathered = gathered;
    reply->reason = reason;
    reply->places_learned = places_learned;
    reply->windows_left = learning_now() ? windows_left : 0;
}

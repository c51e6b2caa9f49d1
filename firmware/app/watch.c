#include "watch.h"

#include <string.h>

#include "alarm.h"
#include "arena.h"
#include "baseline.h"
#include "baseline_learning.h"
#include "events.h"
#include "mode.h"
#include "panel.h"
#include "server.h"
#include "settings.h"
#include "store.h"
#include "system.h"
#include "window.h"

/* Values too many to keep stay in the workspace for a waiting host, while this many blocks queue.
 */
#define HOLD_BLOCKS (ARENA_RING_BLOCKS - 5)

static reading_t last;
static uint32_t windows;
static bool in_window, holding;
static msg_get_reading_t awaited;

static void forget_values(void) {
    server_drop_pages(last.values);
    last.message.paged_bytes = 0;
    holding = false;
}

void watch_start(void) {
    in_window = false;
    sampler_start(arena.ring, ARENA_RING_BLOCKS);
}

void watch_leave(void) {
    forget_values();
}

static void keep_values(void) {
    if (last.message.paged_bytes > sizeof arena.kept_values) {
        holding = server_idle_ms() <= 2 * PROTOCOL_MAX_WAIT_MS;
    } else if (last.message.paged_bytes) {
        last.values = memcpy(arena.kept_values, last.values, last.message.paged_bytes);
    }
}

static void finish(void) {
    analysis_result_t result;
    baseline_finish_window(&result);
    alarm_judge(&result, window_ms());
    panel_note_window();

    forget_values();
    window_describe(&result, &last);
    last.message.window = ++windows;
    last.message.boot = events_boot();
    last.message.state = alarm_state();
    last.message.latency_cycles = sampler_lag_cycles();
    keep_values();
    learning_take(&result);

    /* An erase costs samples, so it is done ahead of need, while there are none worth having. */
    if (result.status == STATUS_STOPPED && store_prepare()) {
        watch_start();
    }
}

bool watch_step(void) {
    if (sampler_held() < (holding ? HOLD_BLOCKS : 1)) {
        return false;
    }
    if (!in_window) {
        if (last.values != arena.kept_values) {
            forget_values();
        }
        window_begin(&settings_get()->setup);
    }
    in_window = !window_feed(sampler_block(0));
    sampler_release(1);
    panel_note_block();
    if (!in_window) {
        finish();
    }
    return true;
}

uint32_t watch_windows(void) {
    return windows;
}

static job_state_t send_reading(void) {
    if (windows && windows != awaited.after) {
        window_send(&last);
    } else if (server_idle_ms() >= awaited.wait_ms) {
        server_send_done();
    } else {
        return JOB_WAITING;
    }
    return JOB_DONE;
}

void watch_get_reading(const msg_get_reading_t *request) {
    if (request->wait_ms > PROTOCOL_MAX_WAIT_MS) {
        server_refuse(REFUSAL_BAD_VALUE);
    } else if (!system_has_crystal()) {
        server_refuse(REFUSAL_NO_CRYSTAL);
    } else {
        mode_enter(MODE_WATCH);
        events_log_restart();
        awaited = *request;
        server_defer(send_reading);
    }
}

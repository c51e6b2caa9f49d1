#include "commands.h"

#include <string.h>

#include "alarm.h"
#include "analysis.h"
#include "baseline.h"
#include "baseline_learning.h"
#include "events.h"
#include "identity.h"
#include "mode.h"
#include "panel.h"
#include "raw.h"
#include "replay.h"
#include "sampler.h"
#include "server.h"
#include "settings.h"
#include "store.h"
#include "system.h"
#include "watch.h"

#define RESTART_AFTER_MS 100

static void identify(void) {
    msg_identity_t *reply = server_payload();
    memcpy(reply->unique_id, system_unique_id(), sizeof reply->unique_id);
    reply->window_frames = analysis_window_frames;
    reply->paged_bytes = sizeof identity_json;
    server_send(MSG_IDENTITY, sizeof *reply);
    server_send_pages(0, identity_json, sizeof identity_json);
}

static void get_health(void) {
    msg_health_t *reply = server_payload();
    reply->mode = mode_now();
    reply->state = panel_state();
    reply->relay = panel_relay();
    reply->crystal = system_has_crystal();
    reply->restart = system_last_restart().cause;
    reply->store = store_state();
    reply->boot = events_boot();
    reply->fault_address = system_last_restart().address;
    reply->uptime_s = system_uptime_s();
    reply->windows = watch_windows();
    reply->overruns = mode_overruns();
    reply->bad_frames = server_bad_frames();
    reply->stack_untouched_bytes = system_stack_untouched_bytes();
    reply->rail_volts = sampler_rail_volts();
    server_send(MSG_HEALTH, sizeof *reply);
}

static void get_settings(void) {
    memcpy(server_payload(), settings_get(), sizeof(msg_settings_t));
    server_send(MSG_SETTINGS, sizeof(msg_settings_t));
}

static void set_settings(const msg_set_settings_t *request) {
    bool had_baseline = baseline_state() == BASELINE_STATE_LEARNED;
    if (!settings_valid(&request->settings.setup)) {
        server_refuse(REFUSAL_BAD_VALUE);
    } else if (!settings_save(&request->settings)) {
        server_refuse(REFUSAL_FLASH_FAILED);
    } else {
        if (had_baseline && baseline_state() == BASELINE_STATE_STALE) {
            events_add(EVENT_KIND_BASELINE_STALE, 0);
        }
        server_send_done();
    }
}

static void get_events(const msg_get_events_t *request) {
    msg_events_t *reply = server_payload();
    size_t bytes = events_copy(request->after, reply->packed, sizeof reply->packed);
    server_send(MSG_EVENTS, offsetof(msg_events_t, packed) + bytes);
}

static void start(const msg_start_t *request) {
    if (request->mode > MODE_STREAM) {
        server_refuse(REFUSAL_BAD_VALUE);
    } else if (!system_has_crystal()) {
        server_refuse(REFUSAL_NO_CRYSTAL);
    } else {
        mode_enter(request->mode);
        server_send_done();
    }
}

static void get_baseline(void) {
    msg_baseline_t *reply = server_payload();
    reply->window = watch_windows();
    learning_describe(reply);
    baseline_send(reply);
}

static void learn(const msg_learn_t *request) {
    if (request->seconds > PROTOCOL_MAX_LEARN_S) {
        server_refuse(REFUSAL_BAD_VALUE);
    } else if (!system_has_crystal()) {
        server_refuse(REFUSAL_NO_CRYSTAL);
    } else if (!learning_begin(request->seconds, request->force)) {
        server_refuse(REFUSAL_HAS_MODEL);
    } else {
        server_send_done();
    }
}

static void forget_baseline(void) {
    learning_stop();
    if (!analysis_learner()) {
        server_refuse(REFUSAL_HAS_MODEL);
    } else if (!baseline_forget()) {
        server_refuse(REFUSAL_FLASH_FAILED);
    } else {
        server_send_done();
    }
}

static uint8_t restart_cause;

/* Waits for the reply to reach the host. */
static job_state_t restart_soon(void) {
    if (server_idle_ms() >= RESTART_AFTER_MS) {
        system_restart(restart_cause, 0);
    }
    return JOB_WAITING;
}

static void reboot(const msg_reboot_t *request) {
    restart_cause = request->into_bootloader ? RESTART_BOOTLOADER : RESTART_REQUESTED;
    server_send_done();
    server_defer(restart_soon);
}

void commands_run(uint8_t type, const void *payload, size_t payload_bytes) {
    if (protocol_request_bytes(type) != (int)payload_bytes) {
        server_refuse(REFUSAL_BAD_REQUEST);
        return;
    }
    switch ((msg_request_t)type) {
    case MSG_IDENTIFY:
        identify();
        break;
    case MSG_GET_HEALTH:
        get_health();
        break;
    case MSG_GET_SETTINGS:
        get_settings();
        break;
    case MSG_SET_SETTINGS:
        set_settings(payload);
        break;
    case MSG_GET_EVENTS:
        get_events(payload);
        break;
    case MSG_CLEAR_ALARM:
        alarm_clear();
        server_send_done();
        break;
    case MSG_REBOOT:
        reboot(payload);
        break;
    case MSG_START:
        start(payload);
        break;
    case MSG_GET_READING:
        watch_get_reading(payload);
        break;
    case MSG_GET_BLOCKS:
        raw_get_blocks(payload);
        break;
    case MSG_BEGIN_REPLAY:
        replay_begin(payload);
        break;
    case MSG_PUT_BLOCK:
        replay_put_block(payload);
        break;
    case MSG_RUN_REPLAY:
        replay_run();
        break;
    case MSG_GET_BASELINE:
        get_baseline();
        break;
    case MSG_LEARN:
        learn(payload);
        break;
    case MSG_STOP_LEARNING:
        learning_stop();
        server_send_done();
        break;
    case MSG_FORGET_BASELINE:
        forget_baseline();
        break;
    }
}

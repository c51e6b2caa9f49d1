#include "events.h"

#include <stdbool.h>
#include <string.h>

#include "analysis_types.h"
#include "store.h"
#include "system.h"

/* Each minute earns one unattended event, and this many can be saved up. */
#define SECONDS_PER_EVENT 60
#define MOST_CREDITS 16

static msg_event_t newest;
static uint32_t boot, credits, seconds;
static bool restart_due;
static uint8_t level;
static int16_t label;

static void save(msg_event_t event) {
    event.number = newest.number + 1;
    event.boot = boot;
    if (store_save(RECORD_EVENT, &event, sizeof event)) {
        newest = event;
    }
}

void events_log_restart(void) {
    if (restart_due) {
        restart_due = false;
        system_restart_t restart = system_last_restart();
        save((msg_event_t){.kind = EVENT_KIND_RESTART,
                           .code = restart.cause,
                           .level = newest.level,
                           .label = newest.label,
                           .address = restart.address});
    }
}

void events_add(uint8_t kind, uint8_t code) {
    events_log_restart();
    save((msg_event_t){
        .kind = kind, .code = code, .level = level, .label = label, .uptime_s = system_uptime_s()});
}

void events_init(void) {
    const msg_event_t *stored = store_find(RECORD_EVENT, sizeof newest);
    newest = stored ? *stored : (msg_event_t){.level = STATUS_OK, .label = -1};
    level = newest.level;
    label = newest.label;
    boot = newest.boot + 1;
    credits = MOST_CREDITS;
    restart_due = true;
    /* A board that restarts over and over must not wear its flash out: a repeat of the last event
     * is logged only once this run has lasted a minute, or has something else to log. */
    if (!stored || newest.kind != EVENT_KIND_RESTART ||
        newest.code != system_last_restart().cause) {
        events_log_restart();
    }
}

static void log_level(void) {
    if (level != newest.level && credits) {
        credits--;
        events_add(EVENT_KIND_LEVEL, 0);
    }
}

void events_tick(void) {
    if (++seconds % SECONDS_PER_EVENT == 0) {
        credits += credits < MOST_CREDITS;
        events_log_restart();
        log_level();
    }
}

void events_set_level(uint8_t new_level, int16_t new_label) {
    level = new_level;
    label = new_label;
    log_level();
}

void events_clear_level(void) {
    level = STATUS_OK;
    label = -1;
    events_add(EVENT_KIND_ALARM_CLEARED, 0);
}

uint8_t events_level(void) {
    return level;
}

uint32_t events_boot(void) {
    return boot;
}

size_t events_copy(uint32_t after, uint8_t *to, size_t room) {
    events_log_restart();
    size_t bytes = 0;
    const msg_event_t *event = NULL;
    while (bytes + sizeof *event <= room && (event = store_next(RECORD_EVENT, event))) {
        if (event->number > after) {
            memcpy(to + bytes, event, sizeof *event);
            bytes += sizeof *event;
        }
    }
    return bytes;
}

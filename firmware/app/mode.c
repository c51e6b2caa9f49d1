#include "mode.h"

#include "arena.h"
#include "server.h"
#include "system.h"
#include "watch.h"

arena_t arena;

static uint8_t mode = MODE_WATCH;
static uint32_t overruns;
static bool sampling;

static void start_sampling(void) {
    sampling = mode != MODE_REPLAY && system_has_crystal();
    if (!sampling) {
        sampler_stop();
    } else if (mode == MODE_WATCH) {
        watch_start();
    } else {
        sampler_start(arena.blocks, ARENA_BLOCKS);
    }
}

void mode_init(void) {
    start_sampling();
}

uint8_t mode_now(void) {
    return mode;
}

void mode_enter(uint8_t next) {
    if (mode == MODE_WATCH && next == MODE_WATCH) {
        return;
    }
    if (mode == MODE_WATCH) {
        watch_leave();
    }
    mode = next;
    start_sampling();
}

bool mode_step(void) {
    if (mode != MODE_WATCH && server_idle_ms() > PROTOCOL_HOST_TIMEOUT_MS) {
        mode_enter(MODE_WATCH);
    }
    if (sampling && !sampler_running()) {
        sampling = false;
        overruns += !(mode == MODE_CAPTURE && sampler_held() == ARENA_BLOCKS);
        if (mode == MODE_WATCH) {
            start_sampling();
        }
    }
    return mode == MODE_WATCH && sampling && watch_step();
}

uint32_t mode_overruns(void) {
    return overruns;
}

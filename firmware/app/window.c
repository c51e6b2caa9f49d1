#include "window.h"

#include <string.h>

#include "arena.h"
#include "mode.h"
#include "server.h"
#include "system.h"

_Static_assert(sizeof(msg_setup_t) == sizeof(analysis_setup_t), "one is a copy of the other");

static union {
    msg_setup_t message;
    analysis_setup_t analysis;
} setup;
static uint32_t frames, cycles, last_cycles;

uint32_t window_ms(void) {
    return analysis_window_frames / BLOCK_FRAMES * BLOCK_MS;
}

const msg_setup_t *window_setup(void) {
    return &setup.message;
}

void window_begin(const msg_setup_t *wanted) {
    setup.message = *wanted;
    frames = 0;
    uint32_t start = system_cycles();
    analysis_begin(arena.workspace, &setup.analysis);
    cycles = system_cycles() - start;
}

bool window_feed(const block_t *block) {
    uint32_t start = system_cycles();
    analysis_feed(block->counts);
    last_cycles = system_cycles() - start;
    cycles += last_cycles;
    frames += BLOCK_FRAMES;
    return frames == analysis_window_frames;
}

void window_finish(analysis_result_t *result) {
    uint32_t start = system_cycles();
    analysis_finish(result);
    uint32_t spent = system_cycles() - start;
    cycles += spent;
    last_cycles += spent;
}

void window_describe(const analysis_result_t *result, reading_t *reading) {
    reading->values = result->values;
    reading->message = (msg_reading_t){
        .status = result->status,
        .reason = result->reason,
        .label = result->label,
        .confidence = result->confidence,
        .supply_hz = result->supply_hz,
        .cycles = cycles,
        .latency_cycles = last_cycles,
        .overruns = mode_overruns(),
        .uptime_s = system_uptime_s(),
        .paged_bytes = result->value_count * sizeof(float),
    };
    for (uint32_t channel = 0; channel < CHANNELS; channel++) {
        bool used = channel < setup.message.channels;
        reading->message.rms_amps[channel] = used ? result->rms_amps[channel] : __builtin_nanf("");
    }
}

void window_send(const reading_t *reading) {
    memcpy(server_payload(), &reading->message, sizeof reading->message);
    server_send(MSG_READING, sizeof reading->message);
    server_send_pages(reading->message.window, reading->values, reading->message.paged_bytes);
}

#include "replay.h"

#include "arena.h"
#include "framing.h"
#include "mode.h"
#include "server.h"
#include "settings.h"
#include "window.h"

_Static_assert(PROTOCOL_MAX_BURST_BLOCKS <= ARENA_RING_BLOCKS, "the ring holds a whole burst");

static uint32_t fed, stored;
static reading_t reading;

static bool window_is_whole(void) {
    return (fed + stored) * BLOCK_FRAMES == analysis_window_frames;
}

void replay_begin(const msg_begin_replay_t *request) {
    if (!settings_valid(&request->setup)) {
        server_refuse(REFUSAL_BAD_VALUE);
        return;
    }
    mode_enter(MODE_REPLAY);
    fed = stored = 0;
    window_begin(&request->setup);
    server_send_done();
}

void replay_put_block(const msg_put_block_t *request) {
    if (mode_now() == MODE_REPLAY && request->number == fed + stored &&
        stored < ARENA_RING_BLOCKS && !window_is_whole()) {
        frame_unpack_counts(arena.ring[stored++].counts, request->packed, BLOCK_SAMPLES / 2);
    }
}

void replay_run(void) {
    if (mode_now() != MODE_REPLAY) {
        server_refuse(REFUSAL_NO_REPLAY);
        return;
    }
    for (uint32_t block = 0; block < stored; block++) {
        if (window_feed(&arena.ring[block])) {
            analysis_result_t result;
            window_finish(&result);
            window_describe(&result, &reading);
        }
    }
    fed += stored;
    stored = 0;
    if (window_is_whole()) {
        window_send(&reading);
    } else {
        msg_progress_t *reply = server_payload();
        reply->next_block = fed;
        server_send(MSG_PROGRESS, sizeof *reply);
    }
}

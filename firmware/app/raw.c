#include "raw.h"

#include "framing.h"
#include "mode.h"
#include "sampler.h"
#include "server.h"

/* Counted from the oldest block held. */
static uint32_t next, end;

static job_state_t send_block(void) {
    /* One burst, once all its blocks are there: the host hears nothing or everything. */
    if (sampler_running() && sampler_held() < end) {
        return JOB_WAITING;
    }
    if (mode_now() == MODE_WATCH || next >= sampler_held()) {
        server_refuse(REFUSAL_GAP);
        return JOB_DONE;
    }
    msg_block_t *reply = server_payload();
    reply->number = sampler_first() + next;
    frame_pack_counts(reply->packed, sampler_block(next)->counts, BLOCK_SAMPLES / 2);
    server_send(MSG_BLOCK, sizeof *reply);
    return ++next == end ? JOB_DONE : JOB_SENT;
}

void raw_get_blocks(const msg_get_blocks_t *request) {
    uint32_t acknowledged = request->first - sampler_first();
    if (mode_now() != MODE_CAPTURE && mode_now() != MODE_STREAM) {
        server_refuse(REFUSAL_GAP);
    } else if (acknowledged > sampler_held() || request->count - 1 >= PROTOCOL_MAX_BURST_BLOCKS) {
        server_refuse(REFUSAL_BAD_VALUE);
    } else {
        /* A capture releases nothing, so the sampler halts when the arena is full. */
        uint32_t released = mode_now() == MODE_STREAM ? acknowledged : 0;
        sampler_release(released);
        next = acknowledged - released;
        end = next + request->count;
        server_defer(send_block);
    }
}

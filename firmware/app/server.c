#include "server.h"

#include <string.h>

#include "commands.h"
#include "framing.h"
#include "link.h"
#include "system.h"

static frame_reader_t reader;
static frame_writer_t writer;
static const link_t *reading_from, *replying_to;
static uint16_t sequence;
static uint32_t request_at_ms, bad_frames;
static job_state_t (*job)(void);
static struct {
    uint32_t window;
    const uint8_t *data;
    size_t count, sent;
} pages;

void server_init(void) {
    for (const link_t *const *link = links; *link; link++) {
        (*link)->init();
    }
}

uint32_t server_idle_ms(void) {
    return system_ms() - request_at_ms;
}

uint32_t server_bad_frames(void) {
    return bad_frames;
}

void *server_payload(void) {
    return memset(writer.frame.payload, 0, PROTOCOL_MAX_FIXED_BYTES);
}

void server_send(uint8_t type, size_t payload_bytes) {
    writer.frame.header = (frame_header_t){PROTOCOL_VERSION, type, sequence};
    replying_to->send(writer.wire, frame_write(&writer, payload_bytes));
}

void server_send_done(void) {
    server_send(MSG_DONE, 0);
}

void server_refuse(uint8_t why) {
    msg_refused_t *reply = server_payload();
    reply->why = why;
    server_send(MSG_REFUSED, sizeof *reply);
}

void server_defer(job_state_t (*next)(void)) {
    job = next;
}

static job_state_t send_page(void) {
    if (pages.sent == pages.count) {
        return JOB_DONE;
    }
    msg_page_t *page = server_payload();
    size_t count = pages.count - pages.sent;
    count = count < sizeof page->data ? count : sizeof page->data;
    page->window = pages.window;
    page->offset = pages.sent;
    memcpy(page->data, pages.data + pages.sent, count);
    pages.sent += count;
    server_send(MSG_PAGE, offsetof(msg_page_t, data) + count);
    return JOB_SENT;
}

void server_send_pages(uint32_t window, const void *data, size_t count) {
    pages.window = window;
    pages.data = data;
    pages.count = count;
    pages.sent = 0;
    job = send_page;
}

void server_drop_pages(const void *data) {
    if (pages.data == data) {
        pages.count = pages.sent;
    }
}

static void answer(const link_t *link, size_t payload_bytes) {
    const frame_t *frame = &reader.frame;
    if (frame->header.type & PROTOCOL_REPLY_BIT) {
        return; /* an echo of our own: answering it would never end */
    }
    replying_to = link;
    sequence = frame->header.sequence;
    job = NULL;
    if (frame->header.version != PROTOCOL_VERSION && frame->header.type != MSG_REBOOT) {
        server_refuse(REFUSAL_VERSION);
        return;
    }
    request_at_ms = system_ms();
    commands_run(frame->header.type, frame->payload, payload_bytes);
}

static bool receive(const link_t *link) {
    const uint8_t *bytes;
    size_t count = link->busy() ? 0 : link->peek(&bytes);
    if (!count) {
        return false;
    }
    if (link != reading_from) {
        reading_from = link;
        frame_reader_reset(&reader);
    }
    int result = frame_read(&reader, bytes, &count);
    link->consume(count);
    if (result >= 0) {
        answer(link, (size_t)result);
    }
    bad_frames += result == FRAME_BAD;
    return true;
}

static bool run_job(void) {
    if (!job || replying_to->busy()) {
        return false;
    }
    job_state_t (*running)(void) = job;
    job_state_t state = running();
    if (state == JOB_DONE && job == running) {
        job = NULL;
    }
    return state != JOB_WAITING;
}

bool server_step(void) {
    bool worked = false;
    for (const link_t *const *link = links; *link; link++) {
        worked |= receive(*link);
    }
    return run_job() || worked;
}

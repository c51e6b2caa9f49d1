/* A frame is a header, a payload and their CRC-32, COBS-encoded between two zero bytes. */
#ifndef FRAMING_H
#define FRAMING_H

#include <stdbool.h>
#include <stddef.h>

#include "protocol.h"

#define FRAME_CRC_BYTES 4
#define FRAME_MAX_BYTES (sizeof(frame_header_t) + PROTOCOL_MAX_PAYLOAD_BYTES + FRAME_CRC_BYTES)

typedef union {
    uint8_t bytes[FRAME_MAX_BYTES];
    struct {
        frame_header_t header;
        _Alignas(4) uint8_t payload[PROTOCOL_MAX_PAYLOAD_BYTES];
    };
} frame_t;

typedef struct {
    frame_t frame;
    uint16_t length; /* of what is decoded so far */
    uint8_t run;     /* bytes still due in this COBS group */
    bool zero_due, started, too_long;
} frame_reader_t;

enum { FRAME_NONE = -1, FRAME_BAD = -2 };

void frame_reader_reset(frame_reader_t *reader);

/* Decodes up to the end of a frame, and cuts *count down to the bytes that it took. Returns
 * FRAME_NONE, FRAME_BAD, or the length of the payload that is now in reader->frame. */
int frame_read(frame_reader_t *reader, const uint8_t *bytes, size_t *count);

/* The frame is encoded in place, and grows into the room ahead of it. */
typedef union {
    uint8_t wire[8 + FRAME_MAX_BYTES];
    struct {
        uint8_t room[8];
        frame_t frame;
    };
} frame_writer_t;

_Static_assert(3 + FRAME_MAX_BYTES / 254 <= 8, "the room holds both zeros and every COBS code");

/* Returns how many bytes of writer->wire to send. */
size_t frame_write(frame_writer_t *writer, size_t payload_bytes);

/* Two 12-bit counts travel in three bytes. */
void frame_pack_counts(uint8_t *packed, const uint16_t *counts, size_t pairs);
void frame_unpack_counts(uint16_t *counts, const uint8_t *packed, size_t pairs);

#endif

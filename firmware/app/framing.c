#include "framing.h"

#include <string.h>

#include "crc.h"

#define LONGEST_RUN 254

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Copies forwards until a zero byte or the limit, a word at a time while none is in sight. */
static size_t copy_run(uint8_t *to, const uint8_t *from, size_t limit) {
    size_t done = 0;
    for (; done + 4 <= limit; done += 4) {
        uint32_t word;
        memcpy(&word, from + done, 4);
        if ((word - 0x01010101u) & ~word & 0x80808080u) {
            break;
        }
        memcpy(to + done, &word, 4);
    }
    for (uint8_t byte; done < limit && (byte = from[done]); done++) {
        to[done] = byte;
    }
    return done;
}

void frame_reader_reset(frame_reader_t *reader) {
    reader->length = reader->run = 0;
    reader->zero_due = reader->started = reader->too_long = false;
}

static int check(const frame_reader_t *reader) {
    if (reader->too_long || reader->run ||
        reader->length < sizeof(frame_header_t) + FRAME_CRC_BYTES) {
        return FRAME_BAD;
    }
    size_t covered = reader->length - FRAME_CRC_BYTES;
    uint32_t crc;
    memcpy(&crc, reader->frame.bytes + covered, FRAME_CRC_BYTES);
    bool intact = crc == crc_add(0, reader->frame.bytes, covered);
    return intact ? (int)(covered - sizeof(frame_header_t)) : FRAME_BAD;
}

int frame_read(frame_reader_t *reader, const uint8_t *bytes, size_t *count) {
    for (size_t at = 0; at < *count;) {
        size_t room = FRAME_MAX_BYTES - reader->length;
        if (bytes[at] == 0) {
            at++;
            if (reader->started) {
                int result = check(reader);
                frame_reader_reset(reader);
                *count = at;
                return result;
            }
        } else if (reader->too_long || (!room && (reader->run || reader->zero_due))) {
            reader->too_long = true;
            at++;
        } else if (reader->run) {
            size_t limit = least(least(reader->run, room), *count - at);
            size_t copied = copy_run(reader->frame.bytes + reader->length, bytes + at, limit);
            reader->length += copied;
            reader->run -= copied;
            at += copied;
        } else {
            if (reader->zero_due) {
                reader->frame.bytes[reader->length++] = 0;
            }
            reader->run = bytes[at++] - 1;
            reader->zero_due = reader->run < LONGEST_RUN;
            reader->started = true;
        }
    }
    return FRAME_NONE;
}

size_t frame_write(frame_writer_t *writer, size_t payload_bytes) {
    uint8_t *from = writer->wire + offsetof(frame_writer_t, frame), *to = writer->wire;
    size_t left = sizeof(frame_header_t) + payload_bytes;
    uint32_t crc = crc_add(0, from, left);
    memcpy(from + left, &crc, FRAME_CRC_BYTES);
    left += FRAME_CRC_BYTES;

    *to++ = 0;
    for (;;) {
        size_t run = copy_run(to + 1, from, least(left, LONGEST_RUN));
        *to = (uint8_t)(run + 1);
        to += run + 1;
        if (run == left) {
            break;
        }
        size_t taken = run + (run < LONGEST_RUN);
        from += taken;
        left -= taken;
    }
    *to++ = 0;
    return (size_t)(to - writer->wire);
}

void frame_pack_counts(uint8_t *packed, const uint16_t *counts, size_t pairs) {
    for (; pairs; pairs--, packed += 3, counts += 2) {
        uint32_t both = counts[0] | (uint32_t)counts[1] << 12;
        memcpy(packed, &both, 3);
    }
}

void frame_unpack_counts(uint16_t *counts, const uint8_t *packed, size_t pairs) {
    for (; pairs; pairs--, packed += 3, counts += 2) {
        uint32_t both = 0;
        memcpy(&both, packed, 3);
        counts[0] = both & 0xFFF;
        counts[1] = (uint16_t)(both >> 12);
    }
}

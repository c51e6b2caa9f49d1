#include "crc.h"

#include <string.h>

#include "crc_table.h"

/* Four bytes a step. The chip's own CRC unit takes only whole words, in another bit order. */
uint32_t crc_add(uint32_t crc, const void *data, size_t count) {
    const uint8_t *bytes = data;
    crc = ~crc;
    for (; count >= 4; count -= 4, bytes += 4) {
        uint32_t word;
        memcpy(&word, bytes, 4);
        crc ^= word;
        crc = crc_table[768 + (crc & 0xFF)] ^ crc_table[512 + (crc >> 8 & 0xFF)] ^
              crc_table[256 + (crc >> 16 & 0xFF)] ^ crc_table[crc >> 24];
    }
    while (count--) {
        crc = crc_table[(crc ^ *bytes++) & 0xFF] ^ crc >> 8;
    }
    return ~crc;
}

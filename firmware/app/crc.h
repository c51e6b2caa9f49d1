#ifndef CRC_H
#define CRC_H

#include <stddef.h>
#include <stdint.h>

/* The CRC-32 of zlib and Ethernet. Start with 0, or go on from an earlier result. */
uint32_t crc_add(uint32_t crc, const void *data, size_t count);

#endif

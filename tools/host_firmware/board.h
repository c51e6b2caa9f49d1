/* The controls of the board in memory. */
#ifndef HOST_BOARD_H
#define HOST_BOARD_H

#include <stddef.h>
#include <stdint.h>

#include "flash.h"

extern uint32_t host_ms;
extern uint8_t host_restart_cause;

extern uint32_t host_flash[FLASH_SECTORS][FLASH_SECTOR_WORDS];
extern uint32_t host_erases[FLASH_SECTORS];
/* The power fails in the last of these, which changes only the torn bits. Negative: it does not. */
extern int32_t host_operations_left;
extern uint32_t host_torn_bits;

extern const uint8_t *host_input;
extern size_t host_input_bytes;
extern void (*host_on_send)(const uint8_t *bytes, size_t count);

#endif

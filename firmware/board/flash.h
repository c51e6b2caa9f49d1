/* The three sectors that hold the settings and the log. Callers check by reading back. */
#ifndef FLASH_H
#define FLASH_H

#include <stdint.h>

#define FLASH_SECTORS 3
#define FLASH_SECTOR_WORDS 4096
#define FLASH_BLANK 0xFFFFFFFFu

const uint32_t *flash_sector(uint32_t sector);
/* Stalls the chip for up to 0.5 s, and so halts the sampler. */
void flash_erase(uint32_t sector);
void flash_program(const uint32_t *word, uint32_t value);

#endif

#include "flash.h"

#include "registers.h"
#include "sampler.h"
#include "system.h"

#define FIRST_SECTOR 1
#define ERRORS                                                                                     \
    (FLASH_SR_OPERR | FLASH_SR_WRPERR | FLASH_SR_PGAERR | FLASH_SR_PGPERR | FLASH_SR_PGSERR)

extern const uint32_t store_start[]; /* from the linker script */

const uint32_t *flash_sector(uint32_t sector) {
    return store_start + sector * FLASH_SECTOR_WORDS;
}

static void begin(uint32_t operation) {
    if (FLASH_CR & FLASH_CR_LOCK) {
        FLASH_KEYR = 0x45670123;
        FLASH_KEYR = 0xCDEF89AB;
    }
    FLASH_SR = ERRORS;
    FLASH_CR = operation | FIELD(FLASH_CR_PSIZE, 2); /* 32 bits at a time */
}

static void end(void) {
    __asm__ volatile("dsb" ::: "memory");
    while (FLASH_SR & FLASH_SR_BSY) {
    }
    FLASH_CR = FLASH_CR_LOCK;
    /* The data cache may hold what was there before. It is reset only while off. */
    uint32_t access = FLASH_ACR, cache_off = access & ~FLASH_ACR_DCEN;
    FLASH_ACR = cache_off;
    FLASH_ACR = cache_off | FLASH_ACR_DCRST;
    FLASH_ACR = cache_off;
    FLASH_ACR = access;
}

void flash_erase(uint32_t sector) {
    sampler_stop();
    system_feed_watchdog();
    begin(FLASH_CR_SER | FIELD(FLASH_CR_SNB, FIRST_SECTOR + sector));
    FLASH_CR |= FLASH_CR_STRT;
    end();
}

void flash_program(const uint32_t *word, uint32_t value) {
    begin(FLASH_CR_PG);
    *(volatile uint32_t *)word = value;
    end();
}

/* The board layer in memory, so that firmware/app runs on the host. */
#include "board.h"

#include <stdlib.h>
#include <string.h>

#include "link.h"
#include "pins.h"
#include "sampler.h"
#include "system.h"

uint32_t host_ms;
uint8_t host_restart_cause;
uint32_t host_flash[FLASH_SECTORS][FLASH_SECTOR_WORDS];
uint32_t host_erases[FLASH_SECTORS];
int32_t host_operations_left = -1;
uint32_t host_torn_bits;
const uint8_t *host_input;
size_t host_input_bytes;
void (*host_on_send)(const uint8_t *bytes, size_t count);

void system_init(void) {}
void system_feed_watchdog(void) {}
void pins_init(void) {}
void sampler_init(void) {}

bool system_has_crystal(void) {
    return true;
}

uint32_t system_ms(void) {
    return host_ms - host_ms % SYSTEM_TICK_MS;
}

uint32_t system_cycles(void) {
    return 0;
}

uint32_t system_uptime_s(void) {
    return host_ms / 1000;
}

system_restart_t system_last_restart(void) {
    return (system_restart_t){host_restart_cause, 0};
}

_Noreturn void system_restart(uint8_t cause, uint32_t address) {
    (void)cause, (void)address;
    abort();
}

uint32_t system_stack_untouched_bytes(void) {
    return 0;
}

const uint8_t *system_unique_id(void) {
    return (const uint8_t *)"on-the-host!";
}

void pins_set_led(bool lit) {
    (void)lit;
}

void pins_set_relay(bool energised) {
    (void)energised;
}

bool pins_button_down(void) {
    return false;
}

/* Blocks come with the time, and hold whatever lay in the ring. */
static block_t *ring;
static uint32_t ring_blocks, started_ms, released;
static bool started;

void sampler_start(block_t *blocks, uint32_t count) {
    ring = blocks;
    ring_blocks = count;
    started_ms = host_ms;
    released = 0;
    started = true;
}

void sampler_stop(void) {
    started = false;
}

uint32_t sampler_held(void) {
    uint32_t due = started ? (host_ms - started_ms) / BLOCK_MS - released : 0;
    return due < ring_blocks ? due : ring_blocks;
}

bool sampler_running(void) {
    return started && sampler_held() < ring_blocks;
}

uint32_t sampler_first(void) {
    return released;
}

const block_t *sampler_block(uint32_t offset) {
    if (offset >= sampler_held()) {
        abort();
    }
    return &ring[(released + offset) % ring_blocks];
}

void sampler_release(uint32_t count) {
    if (count > sampler_held()) {
        abort();
    }
    released += count;
}

uint32_t sampler_lag_cycles(void) {
    return 0;
}

float sampler_rail_volts(void) {
    return 3.3f;
}

/* The bits that an operation gets to change: all, some as the power fails, and then none. */
static uint32_t powered_bits(void) {
    if (host_operations_left < 0) {
        return 0xFFFFFFFF;
    }
    if (host_operations_left == 0) {
        return 0;
    }
    return --host_operations_left ? 0xFFFFFFFF : host_torn_bits;
}

const uint32_t *flash_sector(uint32_t sector) {
    return host_flash[sector];
}

void flash_erase(uint32_t sector) {
    uint32_t bits = powered_bits();
    for (int word = 0; word < FLASH_SECTOR_WORDS; word++) {
        host_flash[sector][word] |= bits;
    }
    host_erases[sector]++;
}

void flash_program(const uint32_t *word, uint32_t value) {
    *(uint32_t *)word &= value | ~powered_bits();
}

static void link_init(void) {}

static size_t link_peek(const uint8_t **bytes) {
    *bytes = host_input;
    return host_input_bytes;
}

static void link_consume(size_t count) {
    host_input += count;
    host_input_bytes -= count;
}

static void link_send(const uint8_t *bytes, size_t count) {
    host_on_send(bytes, count);
}

static bool link_busy(void) {
    return false;
}

static const link_t memory_link = {link_init, link_peek, link_consume, link_send, link_busy};
const link_t *const links[] = {&memory_link, NULL};

/* The chip as a whole: clocks, time, sleep, the watchdog, and restarts with their cause. */
#ifndef SYSTEM_H
#define SYSTEM_H

#include <stdbool.h>
#include <stdint.h>

#define SYSTEM_HZ 96000000u
#define SYSTEM_TICK_MS 50u

typedef struct {
    uint8_t cause;    /* RESTART_... */
    uint32_t address; /* of the instruction that faulted, or 0 */
} system_restart_t;

void system_init(void);

/* False when the chip runs on its internal oscillator, which is too coarse to sample by. */
bool system_has_crystal(void);

/* Milliseconds in steps of a tick, and cycles while awake. Both wrap: use differences. */
uint32_t system_ms(void);
uint32_t system_cycles(void);
uint32_t system_uptime_s(void);
void system_delay_us(uint32_t microseconds);

/* Sleeps unless a handler has called system_wake since the last sleep. */
void system_sleep(void);
void system_wake(void);
void system_enable_irq(uint32_t irq);

/* Due every 5 s at the latest. */
void system_feed_watchdog(void);

system_restart_t system_last_restart(void);
/* RESTART_BOOTLOADER restarts into the ROM bootloader. */
_Noreturn void system_restart(uint8_t cause, uint32_t address);

uint32_t system_stack_untouched_bytes(void);
const uint8_t *system_unique_id(void); /* 12 bytes */

#endif

#include "system.h"

#include "clock.h"
#include "registers.h"
#include "vectors.h"

#define WATCHDOG_UNLOCK 0x5555
#define WATCHDOG_FEED 0xAAAA
#define WATCHDOG_START 0xCCCC

static volatile uint32_t now_ms, uptime_s, second_ms;
static volatile bool woken;
static bool has_crystal;

/* 4096 counts of 64 periods of a 17 to 47 kHz clock: 5.5 to 15 s, longer than any erase. */
static void start_watchdog(void) {
    IWDG_KR = WATCHDOG_START;
    IWDG_KR = WATCHDOG_UNLOCK;
    IWDG_PR = 4;
    IWDG_RLR = 4095;
    while (IWDG_SR) {
    }
    system_feed_watchdog();
}

void system_init(void) {
    start_watchdog();
    SCB_DEMCR |= SCB_DEMCR_TRCENA;
    DWT_CTRL |= DWT_CTRL_CYCCNTENA;
    has_crystal = clock_init();
    SYST_RVR = SYSTEM_HZ / 1000 * SYSTEM_TICK_MS - 1;
    SYST_CVR = 0;
    SYST_CSR = SYST_CSR_ENABLE | SYST_CSR_TICKINT | SYST_CSR_CLKSOURCE;
}

void system_tick_isr(void) {
    now_ms += SYSTEM_TICK_MS;
    second_ms += SYSTEM_TICK_MS;
    if (second_ms == 1000) {
        second_ms = 0;
        uptime_s++;
    }
    system_wake();
}

bool system_has_crystal(void) {
    return has_crystal;
}

uint32_t system_ms(void) {
    return now_ms;
}

uint32_t system_cycles(void) {
    return DWT_CYCCNT;
}

uint32_t system_uptime_s(void) {
    return uptime_s;
}

void system_delay_us(uint32_t microseconds) {
    /* A turn takes at least three cycles. */
    uint32_t turns = microseconds * (SYSTEM_HZ / 3000000);
    __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(turns)::"cc");
}

void system_wake(void) {
    woken = true;
}

void system_sleep(void) {
    /* Masked, an interrupt still ends the sleep, but cannot slip in behind the test. */
    __asm__ volatile("cpsid i" ::: "memory");
    if (!woken) {
        __asm__ volatile("dsb\n wfi");
    }
    __asm__ volatile("cpsie i\n isb" ::: "memory");
    woken = false;
}

void system_enable_irq(uint32_t irq) {
    (&NVIC_ISER0)[irq / 32] = 1u << irq % 32;
}

void system_feed_watchdog(void) {
    IWDG_KR = WATCHDOG_FEED;
}

const uint8_t *system_unique_id(void) {
    return (const uint8_t *)UNIQUE_ID_ADDRESS;
}

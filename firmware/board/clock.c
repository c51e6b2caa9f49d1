#include "clock.h"

#include "board_config.h"
#include "registers.h"
#include "system.h"

#define INTERNAL_HZ 16000000
#define VCO_HZ 192000000
#define SOURCE_INTERNAL 0
#define SOURCE_PLL 2

void clock_enable(volatile uint32_t *enable_register, uint32_t bits) {
    *enable_register |= bits;
    (void)*enable_register;
}

static void switch_to(uint32_t source) {
    RCC_CFGR = (RCC_CFGR & ~RCC_CFGR_SW) | FIELD(RCC_CFGR_SW, source);
    while ((RCC_CFGR & RCC_CFGR_SWS) != FIELD(RCC_CFGR_SWS, source)) {
    }
}

/* The ROM bootloader leaves its own clocks running when it starts an image. */
static void stop_pll_and_crystal(void) {
    RCC_CR |= RCC_CR_HSION;
    while (!(RCC_CR & RCC_CR_HSIRDY)) {
    }
    switch_to(SOURCE_INTERNAL);
    RCC_CR &= ~(RCC_CR_PLLON | RCC_CR_CSSON | RCC_CR_HSEON);
    while (RCC_CR & (RCC_CR_PLLRDY | RCC_CR_HSERDY)) {
    }
}

static bool start_crystal(void) {
    RCC_CR = (RCC_CR & ~RCC_CR_HSEBYP) | FIELD(RCC_CR_HSEBYP, BOARD_CRYSTAL_BYPASS);
    RCC_CR |= RCC_CR_HSEON;
    /* At 16 MHz these delays add up to 0.6 s or more. A crystal takes about 2 ms. */
    for (uint32_t tries = 0; tries < 1000; tries++) {
        if (RCC_CR & RCC_CR_HSERDY) {
            RCC_CR |= RCC_CR_CSSON;
            return true;
        }
        system_delay_us(100);
    }
    RCC_CR &= ~RCC_CR_HSEON;
    return false;
}

bool clock_init(void) {
    stop_pll_and_crystal();
    clock_enable(&RCC_APB1ENR, RCC_APB1ENR_PWREN);
    PWR_CR |= PWR_CR_VOS;
    bool crystal = start_crystal();

    /* The PLL jitters least from 2 MHz, which 25 MHz does not divide down to. */
    uint32_t source_hz = crystal ? BOARD_CRYSTAL_HZ : INTERNAL_HZ;
    uint32_t input_hz = source_hz % 2000000 ? 1000000 : 2000000;
    uint32_t fields = RCC_PLLCFGR_PLLM | RCC_PLLCFGR_PLLN | RCC_PLLCFGR_PLLP | RCC_PLLCFGR_PLLQ |
                      RCC_PLLCFGR_PLLSRC;
    RCC_PLLCFGR = (RCC_PLLCFGR & ~fields) | FIELD(RCC_PLLCFGR_PLLM, source_hz / input_hz) |
                  FIELD(RCC_PLLCFGR_PLLN, VCO_HZ / input_hz) | FIELD(RCC_PLLCFGR_PLLQ, 4) |
                  FIELD(RCC_PLLCFGR_PLLSRC, crystal);
    RCC_CR |= RCC_CR_PLLON;
    while (!(RCC_CR & RCC_CR_PLLRDY)) {
    }

    FLASH_ACR = FIELD(FLASH_ACR_LATENCY, 3) | FLASH_ACR_PRFTEN | FLASH_ACR_ICEN | FLASH_ACR_DCEN;
    (void)FLASH_ACR;
    RCC_CFGR = FIELD(RCC_CFGR_PPRE1, 4); /* APB1 at half speed */
    switch_to(SOURCE_PLL);
    return crystal;
}

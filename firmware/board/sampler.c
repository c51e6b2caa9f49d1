/* TIM2 triggers a scan of ADC1, and DMA2 stream 0 stores it. The stream is double-buffered: while
 * one block fills, the handler points the idle buffer at the next free place in the ring. */
#include "sampler.h"

#include "clock.h"
#include "gpio.h"
#include "registers.h"
#include "system.h"
#include "vectors.h"

/* PA1, PB0 and PB1. */
#define INPUT_A 1
#define INPUT_B 8
#define INPUT_C 9
#define INPUT_VREFINT 17
#define SAMPLE_56_CYCLES 3u
#define SAMPLE_480_CYCLES 7u
#define TRIGGER_TIM2_TRGO 6
#define SILENCE_MS 500
#define STREAM_FLAGS                                                                               \
    (DMA2_LIFCR_CFEIF0 | DMA2_LIFCR_CDMEIF0 | DMA2_LIFCR_CTEIF0 | DMA2_LIFCR_CHTIF0 |              \
     DMA2_LIFCR_CTCIF0)

static block_t *ring;
static uint32_t ring_blocks, first_slot, next_slot;
static volatile uint32_t filled, released, filled_at_cycles, filled_at_ms;
static volatile bool running, on_last_block;
static float rail_volts;

static void measure_rail(void) {
    ADC1_SMPR1 = SAMPLE_480_CYCLES << 3 * (INPUT_VREFINT - 10);
    ADC1_SQR3 = INPUT_VREFINT;
    ADC1_CR2 = ADC1_CR2_ADON;
    system_delay_us(10);
    ADC1_CR2 |= ADC1_CR2_SWSTART;
    while (!(ADC1_SR & ADC1_SR_EOC)) {
    }
    rail_volts = 3.3f * (float)*(const uint16_t *)VREFINT_CAL_ADDRESS / (float)ADC1_DR;
    ADC1_CR2 = 0;
}

void sampler_init(void) {
    clock_enable(&RCC_AHB1ENR, RCC_AHB1ENR_DMA2EN);
    clock_enable(&RCC_APB1ENR, RCC_APB1ENR_TIM2EN);
    clock_enable(&RCC_APB2ENR, RCC_APB2ENR_ADC1EN);
    gpio_init(PA(1), GPIO_ANALOG, GPIO_FLOATING);
    gpio_init(PB(0), GPIO_ANALOG, GPIO_FLOATING);
    gpio_init(PB(1), GPIO_ANALOG, GPIO_FLOATING);
    C_ADC_CCR = FIELD(C_ADC_CCR_ADCPRE, 1) | C_ADC_CCR_TSVREFE; /* 24 MHz */
    measure_rail();

    TIM2_ARR = SYSTEM_HZ / RATE_HZ - 1;
    TIM2_CR2 = FIELD(TIM2_CR2_MMS, 2); /* TRGO at each update */
    ADC1_SMPR2 = SAMPLE_56_CYCLES << 3 * INPUT_A | SAMPLE_56_CYCLES << 3 * INPUT_B |
                 SAMPLE_56_CYCLES << 3 * INPUT_C;
    ADC1_SQR1 = FIELD(ADC1_SQR1_L, CHANNELS - 1);
    ADC1_SQR3 = FIELD(ADC1_SQR3_SQ1, INPUT_A) | FIELD(ADC1_SQR3_SQ2, INPUT_B) |
                FIELD(ADC1_SQR3_SQ3, INPUT_C);
    DMA2_S0PAR = (uintptr_t)&ADC1_DR;
    system_enable_irq(IRQ_ADC);
    system_enable_irq(IRQ_DMA2_Stream0);
}

void sampler_stop(void) {
    running = false;
    TIM2_CR1 = 0;
    ADC1_CR1 = 0;
    /* Powering the ADC down ends a scan, so the next one starts at the first channel. */
    ADC1_CR2 = 0;
    DMA2_S0CR &= ~(DMA2_S0CR_EN | DMA2_S0CR_TCIE | DMA2_S0CR_TEIE);
    while (DMA2_S0CR & DMA2_S0CR_EN) {
    }
    DMA2_LIFCR = STREAM_FLAGS;
    ADC1_SR = 0;
    system_wake();
}

void sampler_start(block_t *blocks, uint32_t count) {
    sampler_stop();
    ring = blocks;
    ring_blocks = count;
    filled = released = first_slot = 0;
    next_slot = 2;
    on_last_block = false;
    filled_at_ms = system_ms();
    running = true;

    DMA2_S0M0AR = (uintptr_t)&ring[0];
    DMA2_S0M1AR = (uintptr_t)&ring[1];
    DMA2_S0NDTR = BLOCK_SAMPLES;
    DMA2_S0CR = DMA2_S0CR_DBM | DMA2_S0CR_CIRC | DMA2_S0CR_MINC | FIELD(DMA2_S0CR_PSIZE, 1) |
                FIELD(DMA2_S0CR_MSIZE, 1) | FIELD(DMA2_S0CR_PL, 3) | DMA2_S0CR_TCIE |
                DMA2_S0CR_TEIE;
    DMA2_S0CR |= DMA2_S0CR_EN;
    ADC1_CR1 = ADC1_CR1_SCAN | ADC1_CR1_OVRIE;
    ADC1_CR2 = ADC1_CR2_ADON | ADC1_CR2_DMA | ADC1_CR2_DDS |
               FIELD(ADC1_CR2_EXTSEL, TRIGGER_TIM2_TRGO) | FIELD(ADC1_CR2_EXTEN, 1);
    /* The first trigger is a whole period away, by when the ADC has powered up. */
    TIM2_CNT = 0;
    TIM2_CR1 = TIM2_CR1_CEN;
}

void sampler_overrun_isr(void) {
    sampler_stop();
}

void sampler_block_isr(void) {
    uint32_t flags = DMA2_LISR;
    DMA2_LIFCR = STREAM_FLAGS;
    if (!running || !(flags & (DMA2_LISR_TCIF0 | DMA2_LISR_TEIF0))) {
        return;
    }
    bool filling_second = DMA2_S0CR & DMA2_S0CR_CT;
    if (flags & DMA2_LISR_TEIF0 || filling_second == (filled & 1)) {
        /* A bus error, or this handler is a whole block late. */
        sampler_stop();
        return;
    }
    filled_at_cycles = system_cycles();
    filled_at_ms = system_ms();
    if (on_last_block) {
        sampler_stop();
        /* Had another frame come by now, it lies on the block before this one. */
        filled = DMA2_S0NDTR == BLOCK_SAMPLES ? filled + 1 : filled - 1;
        return;
    }
    filled++;
    if (sampler_held() + 2 > ring_blocks) {
        on_last_block = true;
    } else {
        *(filling_second ? &DMA2_S0M0AR : &DMA2_S0M1AR) = (uintptr_t)&ring[next_slot];
        next_slot = (next_slot + 1) % ring_blocks;
    }
    system_wake();
}

bool sampler_running(void) {
    uint32_t then_ms = filled_at_ms;
    if (running && system_ms() - then_ms > SILENCE_MS) {
        sampler_stop();
    }
    return running;
}

uint32_t sampler_first(void) {
    return released;
}

uint32_t sampler_held(void) {
    int32_t held = (int32_t)(filled - released);
    return held > 0 ? (uint32_t)held : 0;
}

const block_t *sampler_block(uint32_t offset) {
    return &ring[(first_slot + offset) % ring_blocks];
}

void sampler_release(uint32_t count) {
    first_slot = (first_slot + count) % ring_blocks;
    released += count;
}

uint32_t sampler_lag_cycles(void) {
    uint32_t held, then;
    do {
        held = sampler_held();
        then = filled_at_cycles;
    } while (held != sampler_held());
    return system_cycles() - then + held * (SYSTEM_HZ / 1000 * BLOCK_MS);
}

float sampler_rail_volts(void) {
    return rail_volts;
}

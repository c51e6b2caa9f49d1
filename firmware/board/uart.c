/* USART2 on PA2 and PA3, by DMA both ways. */
#include "clock.h"
#include "gpio.h"
#include "link.h"
#include "protocol.h"
#include "registers.h"
#include "system.h"
#include "vectors.h"

#define USART2_FUNCTION 7
#define USART2_DMA_CHANNEL 4
#define APB1_HZ (SYSTEM_HZ / 2)
/* 11 ms of bytes. Should DMA lap the reader, a frame fails its CRC and the host asks again. */
#define RING_BYTES 1024

static uint8_t ring[RING_BYTES];
static size_t read_at;
static volatile size_t written_to;
static volatile bool sending;

static void uart_init(void) {
    clock_enable(&RCC_AHB1ENR, RCC_AHB1ENR_DMA1EN);
    clock_enable(&RCC_APB1ENR, RCC_APB1ENR_USART2EN);
    gpio_init_alternate(PA(2), USART2_FUNCTION, GPIO_FLOATING);
    gpio_init_alternate(PA(3), USART2_FUNCTION, GPIO_PULL_UP);

    DMA1_S5PAR = (uintptr_t)&USART2_DR;
    DMA1_S5M0AR = (uintptr_t)ring;
    DMA1_S5NDTR = RING_BYTES;
    DMA1_S5CR = FIELD(DMA1_S5CR_CHSEL, USART2_DMA_CHANNEL) | DMA1_S5CR_MINC | DMA1_S5CR_CIRC |
                DMA1_S5CR_HTIE | DMA1_S5CR_TCIE;
    DMA1_S5CR |= DMA1_S5CR_EN;
    DMA1_S6PAR = (uintptr_t)&USART2_DR;
    DMA1_S6CR = FIELD(DMA1_S6CR_CHSEL, USART2_DMA_CHANNEL) | FIELD(DMA1_S6CR_DIR, 1) |
                DMA1_S6CR_MINC | DMA1_S6CR_TCIE;

    USART2_BRR = (APB1_HZ + PROTOCOL_BAUD / 2) / PROTOCOL_BAUD;
    USART2_CR3 = USART2_CR3_DMAR | USART2_CR3_DMAT;
    USART2_CR1 = USART2_CR1_UE | USART2_CR1_TE | USART2_CR1_RE | USART2_CR1_IDLEIE;
    system_enable_irq(IRQ_DMA1_Stream5);
    system_enable_irq(IRQ_DMA1_Stream6);
    system_enable_irq(IRQ_USART2);
}

static void note_arrival(void) {
    written_to = (RING_BYTES - DMA1_S5NDTR) % RING_BYTES;
    system_wake();
}

void uart_received_isr(void) {
    DMA1_HIFCR = DMA1_HIFCR_CHTIF5 | DMA1_HIFCR_CTCIF5 | DMA1_HIFCR_CFEIF5;
    note_arrival();
}

void uart_idle_isr(void) {
    /* These two reads clear the idle flag, and any line error with it. */
    (void)USART2_SR;
    (void)USART2_DR;
    note_arrival();
}

void uart_sent_isr(void) {
    DMA1_HIFCR = DMA1_HIFCR_CHTIF6 | DMA1_HIFCR_CTCIF6 | DMA1_HIFCR_CFEIF6;
    /* The read waits for the write, or the handler could be entered twice for one send. */
    (void)DMA1_S6CR;
    sending = false;
    system_wake();
}

static size_t uart_peek(const uint8_t **bytes) {
    size_t end = written_to;
    *bytes = ring + read_at;
    return (end < read_at ? RING_BYTES : end) - read_at;
}

static void uart_consume(size_t count) {
    read_at = (read_at + count) % RING_BYTES;
}

static void uart_send(const uint8_t *bytes, size_t count) {
    sending = true;
    DMA1_S6M0AR = (uintptr_t)bytes;
    DMA1_S6NDTR = count;
    DMA1_S6CR |= DMA1_S6CR_EN;
}

static bool uart_busy(void) {
    return sending;
}

const link_t uart_link = {uart_init, uart_peek, uart_consume, uart_send, uart_busy};

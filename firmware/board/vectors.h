/* The handlers in the vector table. All share one priority, so none interrupts another. */
#ifndef VECTORS_H
#define VECTORS_H

void startup_reset(void);
void system_tick_isr(void);
void sampler_block_isr(void);
void sampler_overrun_isr(void);
void uart_idle_isr(void);
void uart_received_isr(void);
void uart_sent_isr(void);
void usb_isr(void);

#endif

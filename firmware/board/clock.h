#ifndef CLOCK_H
#define CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Runs the core at 96 MHz and USB at 48. False if it had to do so without the crystal. */
bool clock_init(void);

/* Sets bits of an RCC enable register, and waits until the peripherals can be written. */
void clock_enable(volatile uint32_t *enable_register, uint32_t bits);

#endif

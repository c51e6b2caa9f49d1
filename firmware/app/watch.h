/* The measuring cycle: window after window from the ADC. It alone moves the alarm. */
#ifndef WATCH_H
#define WATCH_H

#include <stdbool.h>

#include "protocol.h"

/* Starts the sampler and a new window. */
void watch_start(void);
/* Gives the arena up. */
void watch_leave(void);
/* Analyses one block. False when none was ready. */
bool watch_step(void);

/* Windows finished since the start. */
uint32_t watch_windows(void);
void watch_get_reading(const msg_get_reading_t *request);

#endif

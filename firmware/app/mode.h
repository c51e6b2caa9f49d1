/* Who has the arena. The board watches its motor, unless a host has asked for something else. */
#ifndef MODE_H
#define MODE_H

#include <stdbool.h>
#include <stdint.h>

void mode_init(void);
uint8_t mode_now(void);
/* Starts a mode afresh, but leaves a watch that is under way alone. */
void mode_enter(uint8_t mode);

/* Does a little work. False when there was none. */
bool mode_step(void);

/* How often samples that were due have been lost, since the start. */
uint32_t mode_overruns(void);

#endif

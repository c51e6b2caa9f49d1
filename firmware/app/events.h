/* The log in flash: restarts, changes of the alarm, and what users did. */
#ifndef EVENTS_H
#define EVENTS_H

#include <stddef.h>

#include "protocol.h"

/* Logs the restart, unless it repeats the last event. */
void events_init(void);
/* Logs it now if that was put off, so that the number of this run is never used again. */
void events_log_restart(void);
/* Once a second. */
void events_tick(void);

/* Something that a user did. */
void events_add(uint8_t kind, uint8_t code);

/* The alarm's level as it is now. Changes are logged at a rate that the flash bears for ten years:
 * beyond it, the latest is logged late. */
void events_set_level(uint8_t level, int16_t label);
/* Back to ok, by a user's hand. */
void events_clear_level(void);
/* The level as last set, which at start-up is the one last logged. */
uint8_t events_level(void);

/* Counts the restarts in the log. */
uint32_t events_boot(void);

/* Copies the oldest events with a number above `after` that fit, and returns their bytes. */
size_t events_copy(uint32_t after, uint8_t *to, size_t room);

#endif

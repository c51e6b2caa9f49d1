/* What the board shows with no PC attached: the LED and the relay. And its button. */
#ifndef PANEL_H
#define PANEL_H

#include <stdbool.h>
#include <stdint.h>

/* Once a tick. */
void panel_tick(void);

/* Signs of life from the measuring cycle. Without them the relay drops. */
void panel_note_block(void);
void panel_note_window(void);

uint8_t panel_state(void); /* STATUS_... */
bool panel_relay(void);

#endif

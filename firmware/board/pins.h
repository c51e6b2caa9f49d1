/* The LED, the relay and the button, whatever their pins and polarity on this board. */
#ifndef PINS_H
#define PINS_H

#include <stdbool.h>

void pins_init(void);
void pins_set_led(bool lit);
void pins_set_relay(bool energised);
bool pins_button_down(void);

#endif

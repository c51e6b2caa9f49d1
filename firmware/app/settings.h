/* The board's name, calibration and nameplate. */
#ifndef SETTINGS_H
#define SETTINGS_H

#include <stdbool.h>

#include "protocol.h"

void settings_init(void);
const msg_settings_t *settings_get(void);
bool settings_valid(const msg_setup_t *setup);
/* They apply from the next window on. False, with nothing changed, if the flash failed. */
bool settings_save(const msg_settings_t *settings);

#endif

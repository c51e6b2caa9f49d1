#ifndef APP_H
#define APP_H

#include <stdbool.h>

void app_init(void);

/* One turn of the main loop. False when there was no work, and so the chip can sleep. */
bool app_step(void);

#endif

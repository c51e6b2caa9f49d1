/* Takes a 16-bit length and so many bytes from the USB link, and sends those back in one piece. */
#include <string.h>

#include "link.h"
#include "system.h"

uint8_t arena[4096];

static void take(uint8_t *to, size_t count) {
    while (count || usb_link.busy()) {
        const uint8_t *bytes;
        size_t waiting = usb_link.busy() ? 0 : usb_link.peek(&bytes);
        if (waiting && count) {
            waiting = waiting < count ? waiting : count;
            memcpy(to, bytes, waiting);
            usb_link.consume(waiting);
            to += waiting;
            count -= waiting;
        } else {
            system_feed_watchdog();
            system_sleep();
        }
    }
}

int main(void) {
    system_init();
    usb_link.init();
    for (uint16_t length;;) {
        take((uint8_t *)&length, sizeof length);
        take(arena + 1, length); /* unaligned, as a frame may be */
        usb_link.send(arena + 1, length);
    }
}

#include "app.h"

#include "events.h"
#include "mode.h"
#include "panel.h"
#include "pins.h"
#include "sampler.h"
#include "server.h"
#include "settings.h"
#include "store.h"
#include "system.h"

static uint32_t ticked_ms, ticked_s;

void app_init(void) {
    system_init();
    pins_init();
    sampler_init();
    server_init();
    store_mount();
    settings_init();
    events_init();
    store_prepare();
    mode_init();
}

bool app_step(void) {
    bool worked = mode_step();
    worked |= server_step();
    for (; ticked_ms != system_ms(); ticked_ms += SYSTEM_TICK_MS) {
        system_feed_watchdog();
        panel_tick();
    }
    for (; ticked_s != system_uptime_s(); ticked_s++) {
        events_tick();
    }
    return worked;
}

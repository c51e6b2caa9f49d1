#include "panel.h"

#include "alarm.h"
#include "baseline_learning.h"
#include "pins.h"
#include "protocol.h"
#include "system.h"
#include "window.h"

#define LONG_PRESS_MS 3000
#define SLOT_MS 100
#define SLOTS 20

/* Two seconds, a bit for each tenth, the lowest first. */
static const uint32_t patterns[] = {
    [STATUS_UNKNOWN] = 0x003FF, /* a second on, a second off */
    [STATUS_STOPPED] = 0x00001, /* one flash */
    [STATUS_OK] = 0xFFFFE,      /* lit, with a wink */
    [STATUS_WATCH] = 0x00009,   /* two flashes */
    [STATUS_ALARM] = 0x55555,   /* five flashes a second */
};
#define PATTERN_NO_CRYSTAL 0x00049 /* three flashes */
#define PATTERN_LEARNING 0x07C1F   /* half a second on, half a second off */

/* These count down, so no clock that wraps can make old signs of life fresh again. */
static uint32_t block_fresh_ms, window_fresh_ms;
/* A button that is stuck down from the start must not begin to learn at every restart. */
static uint32_t pressed_ms = LONG_PRESS_MS + SYSTEM_TICK_MS;
static bool lit, energised;

void panel_note_block(void) {
    block_fresh_ms = PROTOCOL_RELAY_PAUSE_MS;
}

void panel_note_window(void) {
    /* A pause drops the window under way, so the next verdict can be two windows off. */
    window_fresh_ms = 2 * window_ms() + PROTOCOL_RELAY_PAUSE_MS;
}

static bool measuring(void) {
    return block_fresh_ms && window_fresh_ms;
}

uint8_t panel_state(void) {
    return measuring() || alarm_state() == STATUS_ALARM ? alarm_state() : STATUS_UNKNOWN;
}

bool panel_relay(void) {
    return energised;
}

static void read_button(void) {
    if (pins_button_down()) {
        pressed_ms += pressed_ms <= LONG_PRESS_MS ? SYSTEM_TICK_MS : 0;
        if (pressed_ms == LONG_PRESS_MS) {
            learning_begin(0, false);
        }
        return;
    }
    /* Down for a single tick is noise. */
    if (pressed_ms > SYSTEM_TICK_MS && pressed_ms < LONG_PRESS_MS) {
        alarm_clear();
    }
    pressed_ms = 0;
}

static void count_down(uint32_t *ms) {
    *ms -= *ms < SYSTEM_TICK_MS ? *ms : SYSTEM_TICK_MS;
}

static uint32_t pattern(void) {
    if (!system_has_crystal()) {
        return PATTERN_NO_CRYSTAL;
    }
    uint8_t state = panel_state();
    return learning_now() && state != STATUS_ALARM ? PATTERN_LEARNING : patterns[state];
}

void panel_tick(void) {
    count_down(&block_fresh_ms);
    count_down(&window_fresh_ms);
    read_button();

    if (lit != (pattern() >> system_ms() / SLOT_MS % SLOTS & 1)) {
        pins_set_led(lit = !lit);
    }
    if (energised != (measuring() && alarm_state() != STATUS_ALARM && !alarm_sensor_lost())) {
        pins_set_relay(energised = !energised);
    }
}

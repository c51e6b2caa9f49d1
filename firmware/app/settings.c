#include "settings.h"

#include <string.h>

#include "analysis_types.h"
#include "board_config.h"
#include "events.h"
#include "store.h"

static msg_settings_t current;

void settings_init(void) {
    const msg_settings_t *stored = store_find(RECORD_SETTINGS, sizeof current);
    if (stored) {
        current = *stored;
        return;
    }
    current = (msg_settings_t){.setup.channels = CHANNELS};
    for (int channel = 0; channel < CHANNELS; channel++) {
        current.setup.amps_per_count[channel] = BOARD_AMPS_PER_COUNT;
        current.setup.zero_counts[channel] = BOARD_ZERO_COUNTS;
    }
}

const msg_settings_t *settings_get(void) {
    return &current;
}

/* False for NaN. */
static bool within(float value, float low, float high) {
    return value >= low && value <= high;
}

bool settings_valid(const msg_setup_t *setup) {
    bool valid = setup->channels == 1 || setup->channels == CHANNELS;
    for (int channel = 0; channel < CHANNELS; channel++) {
        valid &= within(__builtin_fabsf(setup->amps_per_count[channel]),
                        PROTOCOL_MIN_AMPS_PER_COUNT, PROTOCOL_MAX_AMPS_PER_COUNT);
        valid &= within(setup->zero_counts[channel], 0, MAX_COUNT);
    }
    for (size_t item = 0; item < sizeof setup->nameplate / sizeof(float); item++) {
        valid &= within(setup->nameplate[item], 0, PROTOCOL_MAX_NAMEPLATE_VALUE);
    }
    return valid;
}

bool settings_save(const msg_settings_t *settings) {
    const msg_settings_t *stored = store_find(RECORD_SETTINGS, sizeof current);
    if (stored && memcmp(settings, stored, sizeof current) == 0) {
        return true;
    }
    if (!store_save(RECORD_SETTINGS, settings, sizeof current)) {
        return false;
    }
    current = *settings;
    events_add(EVENT_KIND_SETTINGS_CHANGED, 0);
    return true;
}

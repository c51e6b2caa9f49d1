#include "alarm.h"

#include "events.h"

#define SETTLE_MS 10000
#define RAISE_MS 6000
#define RAISE_WINDOWS 2
#define CLEAR_MS 30000
#define CLEAR_WINDOWS 5
/* A supply that moves by more than this from one window to the next is a drive on its ramp. */
#define RAMP 0.05f

/* The level itself is kept by the log, so that a restart does not clear it. */
static uint8_t status = STATUS_UNKNOWN, highest_while_calm;
static uint32_t running_ms, calm_windows, dead_windows;
static uint32_t evidence[STATUS_ALARM + 1]; /* for each level: 2 up for a window at it, 1 down */
static float last_supply_hz;
static bool sensor_lost;

static uint32_t windows_for(uint32_t ms, uint32_t at_least, uint32_t window_ms) {
    uint32_t windows = (ms + window_ms - 1) / window_ms;
    return windows > at_least ? windows : at_least;
}

static void forget_evidence(void) {
    evidence[STATUS_WATCH] = evidence[STATUS_ALARM] = calm_windows = 0;
}

static void weigh(int16_t label, uint32_t window_ms) {
    uint32_t enough = 2 * windows_for(RAISE_MS, RAISE_WINDOWS, window_ms);
    uint8_t level = events_level();
    for (uint8_t each = STATUS_WATCH; each <= STATUS_ALARM; each++) {
        if (status < each) {
            evidence[each] -= evidence[each] > 0;
        } else if ((evidence[each] += 2) >= enough) {
            evidence[each] = enough;
            level = each > level ? each : level;
        }
    }
    if (status >= level) {
        calm_windows = 0;
    } else {
        if (!calm_windows++ || status > highest_while_calm) {
            highest_while_calm = status;
        }
        if (calm_windows >= windows_for(CLEAR_MS, CLEAR_WINDOWS, window_ms)) {
            level = highest_while_calm;
            calm_windows = 0;
        }
    }
    if (level != events_level()) {
        events_set_level(level, label);
    }
}

void alarm_judge(const analysis_result_t *result, uint32_t window_ms) {
    status = result->status;
    dead_windows = result->reason == REASON_DEAD_CHANNEL ? dead_windows + 1 : 0;
    sensor_lost = dead_windows >= windows_for(RAISE_MS, RAISE_WINDOWS, window_ms);
    bool ramping = __builtin_fabsf(result->supply_hz - last_supply_hz) > RAMP * last_supply_hz;
    last_supply_hz = result->supply_hz;
    if (status == STATUS_STOPPED) {
        running_ms = 0;
        forget_evidence();
    } else if (running_ms < SETTLE_MS) {
        running_ms += window_ms;
    } else if (status != STATUS_UNKNOWN && !ramping) {
        weigh(result->label, window_ms);
    }
}

uint8_t alarm_state(void) {
    uint8_t level = events_level();
    if (level == STATUS_ALARM || (level == STATUS_WATCH && status != STATUS_STOPPED)) {
        return level;
    }
    /* A finding that has yet to persist is neither raised nor passed as healthy. */
    return status >= STATUS_WATCH ? STATUS_UNKNOWN : status;
}

bool alarm_sensor_lost(void) {
    return sensor_lost;
}

void alarm_clear(void) {
    if (events_level() != STATUS_OK) {
        forget_evidence();
        events_clear_level();
    }
}

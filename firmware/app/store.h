/* Records in flash that outlast new firmware. After a power cut at any instant, a record is there
 * whole or not at all. */
#ifndef STORE_H
#define STORE_H

#include <stdbool.h>
#include <stddef.h>

#include "protocol.h"

/* Raise it when a record's layout changes. */
#define STORE_FORMAT 1

_Static_assert(sizeof(msg_settings_t) == 120 && sizeof(msg_event_t) == 24,
               "a stored message has changed: boards would lose their records to it");

/* The newest record of each kind is kept; of events, the newest STORE_KEPT_EVENTS at least. */
enum { RECORD_EVENT, RECORD_SETTINGS, RECORD_BASELINE, RECORD_KINDS };
#define STORE_KEPT_EVENTS 128
#define STORE_MAX_RECORD_BYTES 2560

void store_mount(void);
uint8_t store_state(void); /* STORE_STATE_... */

/* These point into flash, 4-byte aligned, and hold until the next store_save or store_prepare. */

/* The newest record of a kind and its size, or else NULL and 0. */
const void *store_newest(uint32_t kind, size_t *bytes);
/* The newest record of a kind if it has this size, or else NULL. */
const void *store_find(uint32_t kind, size_t bytes);
/* The record of a kind that follows another, or the first one after NULL. */
const void *store_next(uint32_t kind, const void *record);

bool store_save(uint32_t kind, const void *data, size_t bytes);

/* Erases the sector that will be needed next. False if there was nothing to do. */
bool store_prepare(void);

#endif

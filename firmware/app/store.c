/* One sector at a time is a journal of records: a word of kind and size, the data, and a CRC that
 * is written last. When it is full or its end is torn, what is still needed moves to the next
 * sector, whose header is written last. The valid header of the highest generation rules. */
#include "store.h"

#include <string.h>

#include "crc.h"
#include "flash.h"

/* The words of a sector's header, which are the same in every format. */
enum { AT_ERASED, AT_FORMAT, AT_GENERATION, AT_CRC, AT_RECORDS };
/* An erase that was cut short can read as blank, so a finished one leaves this mark. */
#define ERASED_MARK 0x5DEBA4D0u

static uint32_t active = FLASH_SECTORS - 1, generation;
static const uint32_t *begin, *end; /* of the records; equal when there are none */
static bool appendable;
static uint8_t state;

static uint32_t kind_of(const uint32_t *record) {
    return *record >> 16;
}

static size_t bytes_of(const uint32_t *record) {
    return *record & 0xFFFF;
}

static size_t words_for(size_t bytes) {
    return 2 + (bytes + 3) / 4;
}

static const uint32_t *after(const uint32_t *record) {
    return record + words_for(bytes_of(record));
}

static const uint32_t *sector_end(uint32_t sector) {
    return flash_sector(sector) + FLASH_SECTOR_WORDS;
}

static bool is_blank(const uint32_t *from, const uint32_t *to) {
    while (from < to && *from == FLASH_BLANK) {
        from++;
    }
    return from == to;
}

/* Never blank, so that a CRC which was not written cannot pass. */
static uint32_t seal(uint32_t crc) {
    return crc == FLASH_BLANK ? 0 : crc;
}

static bool record_is_whole(const uint32_t *record) {
    size_t words = words_for(bytes_of(record));
    return words <= (size_t)(sector_end(active) - record) &&
           record[words - 1] == seal(crc_add(0, record, 4 + bytes_of(record)));
}

static uint32_t header_crc(const uint32_t *header) {
    return seal(crc_add(0, header, 4 * AT_CRC));
}

void store_mount(void) {
    active = FLASH_SECTORS - 1;
    generation = 0;
    for (uint32_t sector = 0; sector < FLASH_SECTORS; sector++) {
        const uint32_t *header = flash_sector(sector);
        if (header[AT_ERASED] == ERASED_MARK && header[AT_CRC] == header_crc(header) &&
            header[AT_GENERATION] > generation) {
            active = sector;
            generation = header[AT_GENERATION];
        }
    }
    begin = end = flash_sector(active) + AT_RECORDS;
    bool ours = generation && flash_sector(active)[AT_FORMAT] == STORE_FORMAT;
    state = generation && !ours ? STORE_STATE_OTHER_FORMAT : STORE_STATE_OK;
    while (ours && end < sector_end(active) && record_is_whole(end)) {
        end = after(end);
    }
    appendable = ours && is_blank(end, sector_end(active));
}

uint8_t store_state(void) {
    return state;
}

const void *store_next(uint32_t kind, const void *data) {
    const uint32_t *record = data ? after((const uint32_t *)data - 1) : begin;
    while (record < end && kind_of(record) != kind) {
        record = after(record);
    }
    return record < end ? record + 1 : NULL;
}

const void *store_newest(uint32_t kind, size_t *bytes) {
    const uint32_t *newest = NULL;
    for (const void *data = NULL; (data = store_next(kind, data));) {
        newest = data;
    }
    *bytes = newest ? bytes_of(newest - 1) : 0;
    return newest;
}

const void *store_find(uint32_t kind, size_t bytes) {
    size_t found;
    const void *newest = store_newest(kind, &found);
    return found == bytes ? newest : NULL;
}

static bool program(const uint32_t *word, uint32_t value) {
    flash_program(word, value);
    return *(const volatile uint32_t *)word == value;
}

/* Writes a record at *at, and moves that past it. */
static bool append(uint32_t sector, const uint32_t **at, uint32_t kind, const void *data,
                   size_t bytes) {
    const uint32_t *word = *at;
    uint32_t head = kind << 16 | (uint32_t)bytes;
    bool good = words_for(bytes) <= (size_t)(sector_end(sector) - word) && program(word++, head);
    for (size_t done = 0; good && done < bytes; done += 4) {
        uint32_t value = 0;
        memcpy(&value, (const uint8_t *)data + done, bytes - done < 4 ? bytes - done : 4);
        good = program(word++, value);
    }
    good = good && program(word++, seal(crc_add(crc_add(0, &head, 4), data, bytes)));
    *at = good ? word : *at;
    return good;
}

static bool erase_if_needed(uint32_t sector) {
    const uint32_t *header = flash_sector(sector);
    if (header[AT_ERASED] == ERASED_MARK && is_blank(header + 1, sector_end(sector))) {
        return false;
    }
    flash_erase(sector);
    flash_program(header + AT_ERASED, ERASED_MARK);
    return true;
}

bool store_prepare(void) {
    if (state != STORE_STATE_OK) {
        return false;
    }
    uint32_t next = (active + 1) % FLASH_SECTORS;
    bool erased = erase_if_needed(next);
    if (erased && erase_if_needed(next)) {
        state = STORE_STATE_FAILED; /* it does not stay erased: stop wearing it */
    }
    return erased;
}

/* Copies the newest `keep` records of a kind. */
static bool carry_over(uint32_t sector, const uint32_t **at, uint32_t kind, uint32_t keep) {
    uint32_t left = 0;
    for (const void *data = NULL; (data = store_next(kind, data));) {
        left++;
    }
    for (const uint32_t *data = NULL; (data = store_next(kind, data)); left--) {
        if (left <= keep && !append(sector, at, kind, data, bytes_of(data - 1))) {
            return false;
        }
    }
    return true;
}

static bool move_and_save(uint32_t sector, uint32_t kind, const void *data, size_t bytes) {
    erase_if_needed(sector);
    const uint32_t *header = flash_sector(sector), *at = header + AT_RECORDS;
    bool good = header[AT_ERASED] == ERASED_MARK && is_blank(header + 1, sector_end(sector));
    for (uint32_t old = 0; good && old < RECORD_KINDS; old++) {
        good = carry_over(sector, &at, old, old == RECORD_EVENT ? STORE_KEPT_EVENTS : old != kind);
    }
    good = good && append(sector, &at, kind, data, bytes) &&
           program(header + AT_FORMAT, STORE_FORMAT) &&
           program(header + AT_GENERATION, generation + 1) &&
           program(header + AT_CRC, header_crc(header));
    if (good) {
        store_mount();
    }
    return good;
}

bool store_save(uint32_t kind, const void *data, size_t bytes) {
    /* Only what a user asks for may replace another format's records, or retry a bad flash. */
    if (bytes > STORE_MAX_RECORD_BYTES || (state != STORE_STATE_OK && kind == RECORD_EVENT)) {
        return false;
    }
    if (appendable && append(active, &end, kind, data, bytes)) {
        return true;
    }
    appendable = false;
    for (uint32_t step = 1; step < FLASH_SECTORS; step++) {
        if (move_and_save((active + step) % FLASH_SECTORS, kind, data, bytes)) {
            return true;
        }
    }
    state = STORE_STATE_FAILED;
    return false;
}

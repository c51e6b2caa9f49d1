/* Takes one window through the analysis, block by block, and counts its cycles. */
#ifndef WINDOW_H
#define WINDOW_H

#include <stdbool.h>

#include "analysis.h"
#include "protocol.h"
#include "sampler.h"

typedef struct {
    msg_reading_t message;
    const float *values;
} reading_t;

void window_begin(const msg_setup_t *setup);
/* True when that was the window's last block. */
bool window_feed(const block_t *block);
void window_finish(analysis_result_t *result);

/* The result as a reading. Its latency is the time of the last feed and the finish. */
void window_describe(const analysis_result_t *result, reading_t *reading);
void window_send(const reading_t *reading);

uint32_t window_ms(void);
/* That the window began with. The settings may have changed since. */
const msg_setup_t *window_setup(void);

#endif

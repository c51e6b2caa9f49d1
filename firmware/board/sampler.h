/* Three channels at RATE_HZ into a ring of blocks. Blocks are numbered from each start, and one is
 * never overwritten before its release: the sampler halts instead, so what it holds has no gap. */
#ifndef SAMPLER_H
#define SAMPLER_H

#include <stdbool.h>

#include "analysis_types.h"

#define BLOCK_SAMPLES (BLOCK_FRAMES * CHANNELS)
#define BLOCK_MS (1000 * BLOCK_FRAMES / RATE_HZ)

typedef struct {
    _Alignas(4) uint16_t counts[BLOCK_SAMPLES];
} block_t;

void sampler_init(void);
void sampler_start(block_t *ring, uint32_t ring_blocks);
void sampler_stop(void);

/* False once the ring is full, the ADC has overrun, or blocks have ceased to come. */
bool sampler_running(void);

/* The number of the oldest block held, how many are held, and one of them counted from that. */
uint32_t sampler_first(void);
uint32_t sampler_held(void);
const block_t *sampler_block(uint32_t offset);
void sampler_release(uint32_t count);

/* Cycles since the last sample of the newest block that was released. */
uint32_t sampler_lag_cycles(void);

/* The ADC's supply, measured against the internal reference at start-up. */
float sampler_rail_volts(void);

#endif

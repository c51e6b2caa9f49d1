/* The sample buffer is the only large memory. This table gives its layout in each mode. */
#ifndef ARENA_H
#define ARENA_H

#include "sampler.h"

#define ARENA_BLOCKS (CAPTURE_FRAMES / BLOCK_FRAMES)
#define ARENA_RING_BLOCKS 14
#define ARENA_KEPT_VALUES 256
#define ARENA_SCRATCH_BYTES 2176

typedef union {
    /* Capture and stream. */
    block_t blocks[ARENA_BLOCKS];
    /* Watch and replay. */
    struct {
        _Alignas(8) uint8_t workspace[WORKSPACE_BYTES];
        block_t ring[ARENA_RING_BLOCKS];
        float kept_values[ARENA_KEPT_VALUES]; /* of the last live window */
        _Alignas(8) uint8_t scratch[ARENA_SCRATCH_BYTES];
    };
} arena_t;

_Static_assert(CAPTURE_FRAMES % BLOCK_FRAMES == 0, "a capture is whole blocks");
_Static_assert(sizeof(arena_t) == CAPTURE_FRAMES * CHANNELS * sizeof(uint16_t),
               "every mode fits in the buffer of one capture");

extern arena_t arena;

#endif

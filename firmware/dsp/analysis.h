/* What an image does with its samples. One implementation is linked in: a model, or the rules.
 * analysis_types.h is generated from host/sideband/analysis.py. */
#ifndef ANALYSIS_H
#define ANALYSIS_H

#include "analysis_types.h"

/* Frames in one window: a multiple of BLOCK_FRAMES. */
extern const uint32_t analysis_window_frames;

/* Starts a window. The workspace is WORKSPACE_BYTES long, 8-byte aligned and not cleared; it and
 * the setup stay valid until the result has been read. A window may be dropped at any block. */
void analysis_begin(void *workspace, const analysis_setup_t *setup);

/* Takes BLOCK_FRAMES frames of three interleaved 12-bit counts, 4-byte aligned. */
void analysis_feed(const uint16_t *frames);

/* Ends a whole window. The values lie in the workspace, until the next analysis_begin. */
void analysis_finish(analysis_result_t *result);

#endif

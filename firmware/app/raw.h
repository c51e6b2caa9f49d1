/* Raw samples to the host, for a capture or a stream. */
#ifndef RAW_H
#define RAW_H

#include "protocol.h"

void raw_get_blocks(const msg_get_blocks_t *request);

#endif

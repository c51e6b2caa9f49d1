/* A window of the host's samples in place of the ADC's. Its result goes to the host alone. */
#ifndef REPLAY_H
#define REPLAY_H

#include "protocol.h"

void replay_begin(const msg_begin_replay_t *request);
/* Only stores the block, which is quick enough to keep up with the link, and sends no reply. */
void replay_put_block(const msg_put_block_t *request);
/* Analyses the stored blocks. Replies with the number of the next one, or with the reading. */
void replay_run(void);

#endif

/* Takes requests from the links and sends their replies. The board never speaks unasked. */
#ifndef SERVER_H
#define SERVER_H

#include <stdbool.h>
#include <stddef.h>

#include "protocol.h"

void server_init(void);

/* Does a little work. False when there was none. */
bool server_step(void);

/* Milliseconds since the last intact request, and frames dropped since the start. */
uint32_t server_idle_ms(void);
uint32_t server_bad_frames(void);

/* A handler or a job sends at most one frame each time it is called: it fills the payload, which
 * starts as zeros, and sends it. */
void *server_payload(void);
void server_send(uint8_t type, size_t payload_bytes);
void server_send_done(void);
void server_refuse(uint8_t why);

/* Has a job called whenever the link is free, until it returns JOB_DONE or a new request comes. */
typedef enum { JOB_WAITING, JOB_SENT, JOB_DONE } job_state_t;
void server_defer(job_state_t (*job)(void));

/* Follows the reply with these bytes as pages, read in place. */
void server_send_pages(uint32_t window, const void *data, size_t count);
/* Ends the pages of data that is about to change. */
void server_drop_pages(const void *data);

#endif

/* A byte pipe to the host. No call blocks, and all come from the main loop. A link's handlers call
 * system_wake when bytes arrive and when a send ends. */
#ifndef LINK_H
#define LINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    void (*init)(void);
    /* Points at the next received bytes and returns how many lie there in a row. */
    size_t (*peek)(const uint8_t **bytes);
    /* Is done with that many of them. */
    void (*consume)(size_t count);
    /* Starts to send, only when not busy. The bytes are read in place, until it is not busy. */
    void (*send)(const uint8_t *bytes, size_t count);
    /* May stay true for as long as the host does not read. */
    bool (*busy)(void);
} link_t;

extern const link_t uart_link, usb_link;

/* The links of this board, ended by NULL. A reply leaves by the link that its request came by. */
extern const link_t *const links[];

#endif

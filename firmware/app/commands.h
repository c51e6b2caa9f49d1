#ifndef COMMANDS_H
#define COMMANDS_H

#include <stddef.h>
#include <stdint.h>

/* Answers one intact request, whose payload is 4-byte aligned. */
void commands_run(uint8_t type, const void *payload, size_t payload_bytes);

#endif

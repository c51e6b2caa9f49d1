/* Runs the firmware with standard input as its link, and its replies on standard output. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app.h"
#include "board.h"

static void print(const uint8_t *bytes, size_t count) {
    fwrite(bytes, 1, count, stdout);
}

int main(void) {
    memset(host_flash, 0xFF, sizeof host_flash);
    host_on_send = print;
    app_init();
    /* Pieces of every length, each in memory of just its size for the sanitizer to guard. */
    for (size_t length = 1; !feof(stdin); length = length % 701 + 1) {
        uint8_t *piece = malloc(length);
        host_input = piece;
        host_input_bytes = fread(piece, 1, length, stdin);
        host_ms += 7;
        while (app_step()) {
        }
        free(piece);
    }
    return 0;
}

/* The link over USB. While the buffer is full the host is told to wait, so nothing is lost. */
#include "link.h"
#include "system.h"
#include "usb.h"

#define RECEIVE_PACKETS 4

static bool configured;
static uint8_t buffer[RECEIVE_PACKETS * USB_PACKET_BYTES];
static size_t filled, taken;
static bool buffer_closed; /* its transfer has ended: another starts once it is empty */
static volatile bool sending;
static const uint8_t *next;
static size_t left;
static bool ended_short;

static void mask_interrupts(void) {
    __asm__ volatile("cpsid i" ::: "memory");
}

static void unmask_interrupts(void) {
    __asm__ volatile("cpsie i" ::: "memory");
}

static void reopen_buffer(void) {
    if (configured && buffer_closed && taken == filled) {
        buffer_closed = false;
        filled = taken = 0;
        otg_receive(USB_DATA_OUT, RECEIVE_PACKETS);
    }
}

/* Bytes that have arrived stay, since the main loop may be reading them. */
void usb_link_configure(bool wanted) {
    configured = wanted;
    usb_link_drop_send();
    otg_close(USB_DATA_IN);
    otg_close(USB_DATA_OUT);
    buffer_closed = true;
    if (configured) {
        otg_open(USB_DATA_IN, USB_BULK, USB_PACKET_BYTES);
        otg_open(USB_DATA_OUT, USB_BULK, USB_PACKET_BYTES);
        reopen_buffer();
    }
}

void usb_link_packet(void) {
    filled += otg_read(buffer + filled, sizeof buffer - filled);
    system_wake();
}

void usb_link_received(void) {
    buffer_closed = true;
    reopen_buffer();
}

void usb_link_drop_send(void) {
    otg_cancel_send(USB_DATA_IN);
    sending = false;
    system_wake();
}

/* The host holds bytes back until a short packet comes, if need be one of no bytes. */
void usb_link_sent(void) {
    if (ended_short) {
        sending = false;
        system_wake();
        return;
    }
    size_t count = left < USB_MAX_SEND_BYTES ? left : USB_MAX_SEND_BYTES;
    otg_send(USB_DATA_IN, next, count);
    next += count;
    left -= count;
    ended_short = !count || count % USB_PACKET_BYTES;
}

static size_t usb_peek(const uint8_t **bytes) {
    mask_interrupts();
    *bytes = buffer + taken;
    size_t count = filled - taken;
    unmask_interrupts();
    return count;
}

static void usb_consume(size_t count) {
    mask_interrupts();
    taken += count;
    reopen_buffer();
    unmask_interrupts();
}

static void usb_send(const uint8_t *bytes, size_t count) {
    mask_interrupts();
    next = bytes;
    left = count;
    sending = true;
    ended_short = !configured; /* with no host, it is over at once */
    usb_link_sent();
    unmask_interrupts();
}

static bool usb_busy(void) {
    return sending;
}

const link_t usb_link = {otg_init, usb_peek, usb_consume, usb_send, usb_busy};

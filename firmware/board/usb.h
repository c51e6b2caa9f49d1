/* The three parts of the USB serial port, as they see each other. Endpoints go by their address.
 *
 * All of it runs in the USB handler or with interrupts masked: ST's errata have the transmit FIFO
 * corrupted when other accesses to the controller come between the words of a packet. */
#ifndef USB_H
#define USB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define USB_IN 0x80
#define USB_CONTROL_OUT 0x00
#define USB_CONTROL_IN 0x80
#define USB_DATA_OUT 0x01
#define USB_DATA_IN 0x81
#define USB_NOTIFY_IN 0x82
#define USB_PACKET_BYTES 64
#define USB_NOTIFY_BYTES 8
#define USB_MAX_SEND_BYTES 512 /* what the data endpoint's FIFO holds */

typedef enum { USB_BULK = 2, USB_INTERRUPT = 3 } usb_type_t;

typedef struct {
    uint8_t type, request;
    uint16_t value, index, length;
} usb_setup_t;

/* usb_otg.c: the controller. */
void otg_init(void);
void otg_set_address(uint32_t address);
void otg_open(uint32_t endpoint, usb_type_t type, uint32_t packet_bytes);
void otg_close(uint32_t endpoint);
/* One transfer, copied at once. A count of 0 is a zero-length packet. */
void otg_send(uint32_t endpoint, const uint8_t *bytes, size_t count);
void otg_cancel_send(uint32_t endpoint);
/* One transfer, which ends with a short packet or after so many. */
void otg_receive(uint32_t endpoint, uint32_t packets);
/* Empties the packet that has arrived, keeping what there is room for. Returns how much. */
size_t otg_read(void *bytes, size_t room);
/* Ending a halt also puts the data toggle back to 0. Endpoint 0's ends with the next request. */
void otg_set_halt(uint32_t endpoint, bool halted);
bool otg_halted(uint32_t endpoint);

/* usb_control.c: endpoint 0. */
void usb_control_reset(void);
void usb_control_setup(const usb_setup_t *setup);
void usb_control_packet(void);
void usb_control_received(void);
void usb_control_sent(void);

/* usb_link.c: the data endpoints. */
void usb_link_configure(bool configured);
void usb_link_drop_send(void);
void usb_link_packet(void);
void usb_link_received(void);
void usb_link_sent(void);

#endif

/* Endpoint 0: the standard requests of USB 2.0 chapter 9, and those of a CDC serial port. */
#include "protocol.h"
#include "system.h"
#include "usb.h"

#define WORD(value) (value) & 0xFF, (value) >> 8 & 0xFF
#define UNIQUE_ID_BYTES 12
#define INTERFACES 2

/* bmRequestType, then bRequest. */
enum {
    GET_DEVICE_STATUS = 0x8000,
    GET_INTERFACE_STATUS = 0x8100,
    GET_ENDPOINT_STATUS = 0x8200,
    CLEAR_ENDPOINT_FEATURE = 0x0201,
    SET_ENDPOINT_FEATURE = 0x0203,
    SET_ADDRESS = 0x0005,
    GET_DESCRIPTOR = 0x8006,
    GET_CONFIGURATION = 0x8008,
    SET_CONFIGURATION = 0x0009,
    GET_INTERFACE = 0x810A,
    SET_LINE_CODING = 0x2120,
    GET_LINE_CODING = 0xA121,
    SET_CONTROL_LINE_STATE = 0x2122,
};
enum { DEVICE = 1, CONFIGURATION, STRING, INTERFACE, ENDPOINT, CLASS_INTERFACE = 0x24 };
enum { LANGUAGES, MAKER, PRODUCT, SERIAL_NUMBER };

/* clang-format off */
/* ST's identifiers for a virtual COM port. Class 2 has every system load its own driver. */
static const uint8_t device[] = {
    18, DEVICE, WORD(0x0200), 2, 0, 0, USB_PACKET_BYTES, WORD(0x0483), WORD(0x5740), WORD(0x0100),
    MAKER, PRODUCT, SERIAL_NUMBER, 1,
};
static const uint8_t configuration[67] = {
    9, CONFIGURATION, WORD(67), INTERFACES, 1, 0, 0x80, 50, /* from the bus, 100 mA */
    9, INTERFACE, 0, 0, 1, 2, 2, 0, 0,                      /* abstract control, no AT commands */
    5, CLASS_INTERFACE, 0, WORD(0x0110),                    /* CDC 1.1 */
    5, CLASS_INTERFACE, 1, 0, 1,                            /* no call management */
    4, CLASS_INTERFACE, 2, 2,                               /* line coding and line state */
    5, CLASS_INTERFACE, 6, 0, 1,                            /* interface 0 leads interface 1 */
    7, ENDPOINT, USB_NOTIFY_IN, USB_INTERRUPT, WORD(USB_NOTIFY_BYTES), 255,
    9, INTERFACE, 1, 0, 2, 0x0A, 0, 0, 0,                   /* data */
    7, ENDPOINT, USB_DATA_OUT, USB_BULK, WORD(USB_PACKET_BYTES), 0,
    7, ENDPOINT, USB_DATA_IN, USB_BULK, WORD(USB_PACKET_BYTES), 0,
};
/* clang-format on */

/* It changes nothing, but the host expects to read back what it set. */
static uint8_t line_coding[7] = {WORD(PROTOCOL_BAUD), WORD(PROTOCOL_BAUD >> 16), 0, 0, 8};
static uint8_t configured;
static bool awaits_line_coding;
static struct {
    const uint8_t *bytes;
    size_t left, allowed;
    bool goes_on;
} reply;

/* A reply ends with a short packet, or once it is as long as the host asked for. */
void usb_control_sent(void) {
    if (reply.goes_on) {
        size_t count = reply.left < USB_PACKET_BYTES ? reply.left : USB_PACKET_BYTES;
        otg_send(USB_CONTROL_IN, reply.bytes, count);
        reply.bytes += count;
        reply.left -= count;
        reply.allowed -= count;
        reply.goes_on = count == USB_PACKET_BYTES && reply.allowed;
    }
}

/* Bytes that fit in one packet are copied at once, so they may lie on the stack. */
static bool answer(const void *bytes, size_t count) {
    reply.bytes = bytes;
    reply.left = count < reply.allowed ? count : reply.allowed;
    reply.goes_on = true;
    usb_control_sent();
    return true;
}

static bool acknowledge(void) {
    return answer("", 0);
}

static bool answer_string(uint32_t index) {
    uint16_t text[1 + 2 * UNIQUE_ID_BYTES];
    size_t length = 1;
    if (index == LANGUAGES) {
        text[length++] = 0x0409; /* English */
    } else if (index == MAKER || index == PRODUCT) {
        for (const char *c = index == MAKER ? "Sideband" : "Sideband motor monitor"; *c; c++) {
            text[length++] = (uint8_t)*c;
        }
    } else if (index == SERIAL_NUMBER) {
        for (size_t digit = 0; digit < 2 * UNIQUE_ID_BYTES; digit++) {
            uint8_t byte = system_unique_id()[digit / 2];
            text[length++] = (uint8_t)"0123456789ABCDEF"[digit % 2 ? byte & 15 : byte >> 4];
        }
    } else {
        return false;
    }
    text[0] = (uint16_t)(STRING << 8 | 2 * length);
    return answer(text, 2 * length);
}

static void configure(bool wanted) {
    configured = wanted;
    otg_close(USB_NOTIFY_IN);
    if (configured) {
        otg_open(USB_NOTIFY_IN, USB_INTERRUPT, USB_NOTIFY_BYTES);
    }
    usb_link_configure(configured);
}

static bool can_halt(uint32_t endpoint) {
    return configured &&
           (endpoint == USB_DATA_OUT || endpoint == USB_DATA_IN || endpoint == USB_NOTIFY_IN);
}

static bool set_halt(uint32_t endpoint, bool halted) {
    if (endpoint == USB_DATA_IN) {
        usb_link_drop_send();
    }
    otg_set_halt(endpoint, halted);
    return acknowledge();
}

/* False for a request that it does not support. */
static bool serve(const usb_setup_t *setup) {
    uint32_t request = (uint32_t)setup->type << 8 | setup->request;
    uint32_t value = setup->value, index = setup->index;
    bool is_interface = configured && index < INTERFACES, is_port = configured && index == 0;
    uint16_t status = 0;
    if (!(setup->type & USB_IN) && setup->length) {
        awaits_line_coding =
            request == SET_LINE_CODING && is_port && setup->length == sizeof line_coding;
        return awaits_line_coding;
    }
    switch (request) {
    case GET_DESCRIPTOR:
        return (value == DEVICE << 8 && answer(device, sizeof device)) ||
               (value == CONFIGURATION << 8 && answer(configuration, sizeof configuration)) ||
               (value >> 8 == STRING && answer_string(value & 0xFF));
    case SET_ADDRESS:
        if (value > 127) {
            return false;
        }
        otg_set_address(value);
        return acknowledge();
    case SET_CONFIGURATION:
        if (value > 1) {
            return false;
        }
        configure(value);
        return acknowledge();
    case GET_CONFIGURATION:
        return answer(&configured, 1);
    case GET_INTERFACE:
        return is_interface && answer(&status, 1);
    case GET_DEVICE_STATUS:
        return answer(&status, 2);
    case GET_INTERFACE_STATUS:
        return is_interface && answer(&status, 2);
    case GET_ENDPOINT_STATUS:
        status = can_halt(index) && otg_halted(index);
        return (can_halt(index) || !(index & ~USB_IN)) && answer(&status, 2);
    case CLEAR_ENDPOINT_FEATURE:
    case SET_ENDPOINT_FEATURE:
        return value == 0 && can_halt(index) && set_halt(index, request == SET_ENDPOINT_FEATURE);
    case GET_LINE_CODING:
        return is_port && answer(line_coding, sizeof line_coding);
    case SET_CONTROL_LINE_STATE:
        return is_port && acknowledge();
    default:
        return false;
    }
}

void usb_control_reset(void) {
    reply.goes_on = awaits_line_coding = false;
    configure(false);
}

void usb_control_setup(const usb_setup_t *setup) {
    /* The host may give up on a transfer at any point. */
    otg_cancel_send(USB_CONTROL_IN);
    reply.goes_on = awaits_line_coding = false;
    reply.allowed = setup->length;
    if (!serve(setup)) {
        otg_set_halt(USB_CONTROL_IN, true);
        otg_set_halt(USB_CONTROL_OUT, true);
    }
    /* For the data or the status stage, and for the next request. */
    otg_receive(USB_CONTROL_OUT, 1);
}

void usb_control_packet(void) {
    otg_read(line_coding, awaits_line_coding ? sizeof line_coding : 0);
}

void usb_control_received(void) {
    if (awaits_line_coding) {
        awaits_line_coding = false;
        acknowledge();
    }
}

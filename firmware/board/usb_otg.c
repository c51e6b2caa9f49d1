/* OTG_FS as a full-speed device, after the programming model in the reference manual. */
#include "clock.h"
#include "gpio.h"
#include "system.h"
#include "usb.h"
#include "usb_registers.h"
#include "vectors.h"

#define OTG_FUNCTION 10
#define FULL_SPEED 3
#define TURNAROUND 6 /* for a core at 32 MHz or more */
#define ALL_FIFOS 16
#define STATUS_OUT_PACKET 2
#define STATUS_SETUP_PACKET 6
/* In words, of the 320 that there are. */
#define RECEIVE_FIFO 128
#define SMALL_FIFO 16
#define DATA_FIFO (USB_MAX_SEND_BYTES / 4)
/* Over 100 us: time for a packet to end. With no clock from the bus, a wait may never be over. */
#define WAIT_TURNS 2000

typedef uint32_t __attribute__((aligned(1), may_alias)) unaligned_word_t;

static usb_setup_t setup;
static size_t unread;

static volatile uint32_t *of(uint32_t endpoint, volatile uint32_t *of_endpoint_0) {
    return of_endpoint_0 + endpoint % USB_IN * (OTG_ENDPOINT_STRIDE / 4);
}

static volatile uint32_t *control_of(uint32_t endpoint) {
    return of(endpoint, endpoint & USB_IN ? &OTG_DIEPCTL0 : &OTG_DOEPCTL0);
}

/* EPENA is not written back as read: had the transfer ended meanwhile, it would start another. */
static void change(uint32_t endpoint, uint32_t clear, uint32_t set) {
    volatile uint32_t *control = control_of(endpoint);
    *control = (*control & ~(clear | OTG_DIEPCTL1_EPENA | OTG_DIEPCTL1_EPDIS)) | set;
}

static void wait_for(volatile uint32_t *reg, uint32_t mask, uint32_t wanted) {
    for (uint32_t turns = WAIT_TURNS; turns && (*reg & mask) != wanted; turns--) {
    }
}

static void reset_part(uint32_t bit, uint32_t fifo) {
    wait_for(&OTG_GRSTCTL, OTG_GRSTCTL_AHBIDL, OTG_GRSTCTL_AHBIDL);
    OTG_GRSTCTL = bit | FIELD(OTG_GRSTCTL_TXFNUM, fifo);
    wait_for(&OTG_GRSTCTL, bit, 0);
    system_delay_us(1); /* three clocks of the transceiver */
}

void otg_init(void) {
    /* The ROM bootloader leaves the controller running when it starts an image. */
    RCC_AHB2RSTR = RCC_AHB2RSTR_OTGFSRST;
    RCC_AHB2RSTR = 0;
    clock_enable(&RCC_AHB2ENR, RCC_AHB2ENR_OTGFSEN);
    gpio_init_alternate(PA(11), OTG_FUNCTION, GPIO_FLOATING);
    gpio_init_alternate(PA(12), OTG_FUNCTION, GPIO_FLOATING);
    OTG_GUSBCFG |= OTG_GUSBCFG_PHYSEL;
    reset_part(OTG_GRSTCTL_CSRST, 0);
    OTG_GUSBCFG = OTG_GUSBCFG_PHYSEL | OTG_GUSBCFG_FDMOD | FIELD(OTG_GUSBCFG_TRDT, TURNAROUND);
    system_delay_us(25000); /* until the forced mode holds */

    OTG_DCTL = OTG_DCTL_SDIS;
    OTG_GCCFG = OTG_GCCFG_PWRDWN | OTG_GCCFG_NOVBUSSENS; /* PWRDWN set is power on */
    OTG_DCFG |= FIELD(OTG_DCFG_DSPD, FULL_SPEED);
    OTG_GRXFSIZ = RECEIVE_FIFO;
    OTG_GNPTXFSIZ = SMALL_FIFO << 16 | RECEIVE_FIFO;
    OTG_DIEPTXF1 = DATA_FIFO << 16 | (RECEIVE_FIFO + SMALL_FIFO);
    OTG_DIEPTXF2 = SMALL_FIFO << 16 | (RECEIVE_FIFO + SMALL_FIFO + DATA_FIFO);
    reset_part(OTG_GRSTCTL_TXFFLSH, ALL_FIFOS);
    reset_part(OTG_GRSTCTL_RXFFLSH, 0);

    OTG_GINTMSK = OTG_GINTSTS_RXFLVL | OTG_GINTSTS_USBRST | OTG_GINTSTS_ENUMDNE |
                  OTG_GINTSTS_IEPINT | OTG_GINTSTS_OEPINT;
    OTG_GAHBCFG = OTG_GAHBCFG_GINT;
    system_enable_irq(IRQ_OTG_FS);
    OTG_DCTL = 0;
}

/* The controller itself still answers the status stage at the old address. */
void otg_set_address(uint32_t address) {
    OTG_DCFG = (OTG_DCFG & ~OTG_DCFG_DAD) | FIELD(OTG_DCFG_DAD, address);
}

void otg_open(uint32_t endpoint, usb_type_t type, uint32_t packet_bytes) {
    uint32_t fifo = endpoint & USB_IN ? endpoint % USB_IN : 0;
    *control_of(endpoint) = OTG_DIEPCTL1_USBAEP | OTG_DIEPCTL1_SD0PID_SEVNFRM | OTG_DIEPCTL1_SNAK |
                            FIELD(OTG_DIEPCTL1_EPTYP, type) | FIELD(OTG_DIEPCTL1_TXFNUM, fifo) |
                            FIELD(OTG_DIEPCTL1_MPSIZ, packet_bytes);
}

/* An OUT transfer stays set up, and otg_receive takes it up again: ending one needs a global NAK.
 */
void otg_close(uint32_t endpoint) {
    if (endpoint & USB_IN) {
        otg_cancel_send(endpoint);
    }
    change(endpoint, OTG_DIEPCTL1_USBAEP | OTG_DIEPCTL1_STALL, OTG_DIEPCTL1_SNAK);
}

void otg_send(uint32_t endpoint, const uint8_t *bytes, size_t count) {
    uint32_t packets = count ? (count + USB_PACKET_BYTES - 1) / USB_PACKET_BYTES : 1;
    *of(endpoint, &OTG_DIEPTSIZ0) = FIELD(OTG_DIEPTSIZ1_PKTCNT, packets) | count;
    change(endpoint, 0, OTG_DIEPCTL1_EPENA | OTG_DIEPCTL1_CNAK);
    volatile uint32_t *fifo = &REG(OTG_FIFO_ADDRESS + endpoint % USB_IN * OTG_FIFO_STRIDE);
    for (; count >= 4; count -= 4, bytes += 4) {
        *fifo = *(const unaligned_word_t *)bytes;
    }
    if (count) {
        uint32_t word = 0;
        while (count--) {
            word = word << 8 | bytes[count];
        }
        *fifo = word;
    }
}

void otg_cancel_send(uint32_t endpoint) {
    volatile uint32_t *flags = of(endpoint, &OTG_DIEPINT0);
    if (*control_of(endpoint) & OTG_DIEPCTL1_EPENA) {
        change(endpoint, 0, OTG_DIEPCTL1_SNAK);
        wait_for(flags, OTG_DIEPINT0_INEPNE, OTG_DIEPINT0_INEPNE);
        /* The last packet may have gone in that time. */
        if (*control_of(endpoint) & OTG_DIEPCTL1_EPENA) {
            change(endpoint, 0, OTG_DIEPCTL1_EPDIS | OTG_DIEPCTL1_SNAK);
            wait_for(flags, OTG_DIEPINT0_EPDISD, OTG_DIEPINT0_EPDISD);
        }
        reset_part(OTG_GRSTCTL_TXFFLSH, endpoint % USB_IN);
    }
    *flags = OTG_DIEPINT0_XFRC | OTG_DIEPINT0_EPDISD;
}

void otg_receive(uint32_t endpoint, uint32_t packets) {
    if (endpoint != USB_CONTROL_OUT && *control_of(endpoint) & OTG_DIEPCTL1_EPENA) {
        change(endpoint, 0, OTG_DIEPCTL1_CNAK);
        return;
    }
    uint32_t size = FIELD(OTG_DIEPTSIZ1_PKTCNT, packets) | packets * USB_PACKET_BYTES;
    *of(endpoint, &OTG_DOEPTSIZ0) =
        endpoint == USB_CONTROL_OUT ? size | OTG_DOEPTSIZ0_STUPCNT : size;
    change(endpoint, 0, OTG_DIEPCTL1_EPENA | OTG_DIEPCTL1_CNAK);
}

size_t otg_read(void *bytes, size_t room) {
    size_t kept = unread < room ? unread : room, at = 0;
    uint8_t *to = bytes;
    for (; at + 4 <= kept; at += 4) {
        *(unaligned_word_t *)(to + at) = REG(OTG_FIFO_ADDRESS);
    }
    for (; at < unread; at += 4) {
        for (uint32_t word = REG(OTG_FIFO_ADDRESS), byte = at; byte < kept; byte++, word >>= 8) {
            to[byte] = (uint8_t)word;
        }
    }
    unread = 0;
    return kept;
}

void otg_set_halt(uint32_t endpoint, bool halted) {
    change(endpoint, OTG_DIEPCTL1_STALL, halted ? OTG_DIEPCTL1_STALL : OTG_DIEPCTL1_SD0PID_SEVNFRM);
}

bool otg_halted(uint32_t endpoint) {
    return *control_of(endpoint) & OTG_DIEPCTL1_STALL;
}

/* The receive FIFO is kept: after a flash erase, it may already hold the host's first request. */
static void handle_reset(void) {
    usb_control_reset();
    otg_cancel_send(USB_CONTROL_IN);
    otg_set_address(0);
    change(USB_CONTROL_OUT, 0, OTG_DIEPCTL1_SNAK);
    OTG_DOEPTSIZ0 = OTG_DOEPTSIZ0_STUPCNT;
    OTG_DAINTMSK = 0x00030003; /* endpoints 0 and 1, both ways */
    OTG_DOEPMSK = OTG_DOEPMSK_XFRCM | OTG_DOEPMSK_STUPM;
    OTG_DIEPMSK = OTG_DIEPMSK_XFRCM;
}

static void handle_arrival(void) {
    uint32_t entry = OTG_GRXSTSP;
    uint32_t status = (entry & OTG_GRXSTSP_PKTSTS) / FIELD(OTG_GRXSTSP_PKTSTS, 1);
    unread = (entry & OTG_GRXSTSP_BCNT) / FIELD(OTG_GRXSTSP_BCNT, 1);
    if (status == STATUS_SETUP_PACKET) {
        otg_read(&setup, sizeof setup);
    } else if (status == STATUS_OUT_PACKET) {
        (entry & OTG_GRXSTSP_EPNUM) == USB_DATA_OUT ? usb_link_packet() : usb_control_packet();
    }
}

static uint32_t take_flags(uint32_t endpoint, volatile uint32_t *of_endpoint_0, uint32_t wanted) {
    uint32_t flags = *of(endpoint, of_endpoint_0) & wanted;
    *of(endpoint, of_endpoint_0) = flags;
    return flags;
}

static void handle_endpoints(void) {
    uint32_t waiting = OTG_DAINT;
    if (waiting & 1 << 0 && take_flags(USB_CONTROL_IN, &OTG_DIEPINT0, OTG_DIEPINT0_XFRC)) {
        usb_control_sent();
    }
    if (waiting & 1 << 1 && take_flags(USB_DATA_IN, &OTG_DIEPINT0, OTG_DIEPINT0_XFRC)) {
        usb_link_sent();
    }
    if (waiting & 1 << 17 && take_flags(USB_DATA_OUT, &OTG_DOEPINT0, OTG_DOEPINT0_XFRC)) {
        usb_link_received();
    }
    if (waiting & 1 << 16) {
        uint32_t flags =
            take_flags(USB_CONTROL_OUT, &OTG_DOEPINT0, OTG_DOEPINT0_XFRC | OTG_DOEPINT0_STUP);
        if (flags & OTG_DOEPINT0_STUP) {
            usb_control_setup(&setup);
        } else if (flags) {
            usb_control_received();
        }
    }
}

/* One cause at a time, so that each transfer is ended before the next one's packets are read. */
void usb_isr(void) {
    for (;;) {
        uint32_t causes = OTG_GINTSTS;
        if (causes & OTG_GINTSTS_USBRST) {
            OTG_GINTSTS = OTG_GINTSTS_USBRST;
            handle_reset();
        } else if (causes & OTG_GINTSTS_ENUMDNE) {
            OTG_GINTSTS = OTG_GINTSTS_ENUMDNE;
            change(USB_CONTROL_IN, OTG_DIEPCTL1_MPSIZ, 0); /* here, 0 is 64 bytes */
        } else if (causes & (OTG_GINTSTS_IEPINT | OTG_GINTSTS_OEPINT)) {
            handle_endpoints();
        } else if (causes & OTG_GINTSTS_RXFLVL) {
            handle_arrival();
        } else {
            return;
        }
    }
}

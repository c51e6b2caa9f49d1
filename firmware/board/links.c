#include "board_config.h"
#include "link.h"

const link_t *const links[] = {&uart_link, BOARD_NATIVE_USB ? &usb_link : NULL, NULL};

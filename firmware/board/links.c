#include "link.h"

const link_t *const links[] = {&uart_link, NULL};

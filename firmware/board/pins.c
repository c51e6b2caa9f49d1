#include "pins.h"

#include "board_config.h"
#include "gpio.h"

void pins_init(void) {
    gpio_init(BOARD_RELAY_PIN, GPIO_OUTPUT, GPIO_FLOATING);
    gpio_init(BOARD_LED_PIN, GPIO_OUTPUT, GPIO_FLOATING);
    gpio_init(BOARD_BUTTON_PIN, GPIO_INPUT,
              BOARD_BUTTON_ACTIVE_LOW ? GPIO_PULL_UP : GPIO_PULL_DOWN);
    pins_set_led(false);
}

void pins_set_led(bool lit) {
    gpio_write(BOARD_LED_PIN, lit != BOARD_LED_ACTIVE_LOW);
}

void pins_set_relay(bool energised) {
    gpio_write(BOARD_RELAY_PIN, energised);
}

bool pins_button_down(void) {
    return gpio_read(BOARD_BUTTON_PIN) != BOARD_BUTTON_ACTIVE_LOW;
}

#include "gpio.h"

#include "clock.h"
#include "registers.h"

/* The register of a pin's port that matches one of port A. */
static volatile uint32_t *of_port(uint32_t pin, volatile uint32_t *of_port_a) {
    return (volatile uint32_t *)((uintptr_t)of_port_a + pin / 16 * GPIO_STRIDE);
}

static void set_field(uint32_t pin, volatile uint32_t *of_port_a, uint32_t width, uint32_t value) {
    clock_enable(&RCC_AHB1ENR, RCC_AHB1ENR_GPIOAEN << pin / 16);
    volatile uint32_t *reg = of_port(pin, of_port_a);
    uint32_t mask = BITS(pin % 16 * width % 32, width);
    *reg = (*reg & ~mask) | FIELD(mask, value);
}

void gpio_init(uint32_t pin, gpio_mode_t mode, gpio_pull_t pull) {
    set_field(pin, &GPIOA_PUPDR, 2, pull);
    set_field(pin, &GPIOA_MODER, 2, mode);
}

void gpio_init_alternate(uint32_t pin, uint32_t function, gpio_pull_t pull) {
    set_field(pin, pin % 16 < 8 ? &GPIOA_AFRL : &GPIOA_AFRH, 4, function);
    set_field(pin, &GPIOA_OSPEEDR, 2, 2);
    gpio_init(pin, GPIO_ALTERNATE, pull);
}

void gpio_write(uint32_t pin, bool high) {
    *of_port(pin, &GPIOA_BSRR) = 1u << (pin % 16 + (high ? 0 : 16));
}

bool gpio_read(uint32_t pin) {
    return *of_port(pin, &GPIOA_IDR) >> pin % 16 & 1;
}

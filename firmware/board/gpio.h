/* A pin is 16 times its port, counted from A, plus its number. */
#ifndef GPIO_H
#define GPIO_H

#include <stdbool.h>
#include <stdint.h>

#define PA(number) (number)
#define PB(number) (16 + (number))

typedef enum { GPIO_INPUT, GPIO_OUTPUT, GPIO_ALTERNATE, GPIO_ANALOG } gpio_mode_t;
typedef enum { GPIO_FLOATING, GPIO_PULL_UP, GPIO_PULL_DOWN } gpio_pull_t;

void gpio_init(uint32_t pin, gpio_mode_t mode, gpio_pull_t pull);
/* Hands a pin to a peripheral, with fast edges. */
void gpio_init_alternate(uint32_t pin, uint32_t function, gpio_pull_t pull);
void gpio_write(uint32_t pin, bool high);
bool gpio_read(uint32_t pin);

#endif

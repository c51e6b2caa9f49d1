/* A firmware that does what a table in flash sector 1 says, so that one image can break any rule.
 */
#include <stdint.h>

#define WORD(address) (*(volatile uint32_t *)(address))
enum { WRITE, SET, READ, AWAIT, DELAY, SLEEP, HALF, HASTY, FLOAT, PAIR, JUMP, RECURSE };

uint32_t results[16], interrupts;
extern uint32_t stack_top[];

static void recurse(void) {
    __asm__ volatile("1: push {r0}\n b 1b");
}

static void handler(void) {
    interrupts++;
}

void start(void) {
    uint32_t *result = results;
    interrupts = 0;
    for (const uint32_t *step = (const uint32_t *)0x08004000; step[0] != ~0u; step += 3) {
        uint32_t address = step[1], value = step[2];
        switch (step[0]) {
        case WRITE:
            WORD(address) = value;
            break;
        case SET:
            WORD(address) |= value;
            break;
        case READ:
            *result++ = WORD(address);
            break;
        case AWAIT:
            while ((WORD(address) & value) != value) {
            }
            break;
        case DELAY: /* four cycles a turn */
            __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(value));
            break;
        case SLEEP:
            __asm__ volatile("wfi");
            break;
        case HALF:
            *(volatile uint16_t *)address = value;
            break;
        case HASTY: /* enables GPIOA's clock, and reads it at once */
            __asm__ volatile("str %0, [%1]\n ldr %0, [%2]"
                             : "+r"(value)
                             : "r"(address), "r"(0x40020000));
            break;
        case FLOAT:
            __asm__ volatile("vadd.f32 s0, s0, s0");
            break;
        case PAIR:
            __asm__ volatile("ldrd r2, r3, [%0]" ::"r"(address) : "r2", "r3");
            break;
        case JUMP:
            __asm__ volatile("mov sp, %1\n bx %0" ::"r"(address), "r"(value));
            break;
        case RECURSE:
            recurse();
        }
    }
    for (;;) {
        __asm__ volatile("wfi");
    }
}

__attribute__((section(".vectors"), used)) static void (*const vectors[16 + 86])(void) = {
    (void (*)(void))stack_top, start, [15] = handler, [16 + 56] = handler};

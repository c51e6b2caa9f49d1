/* From reset to main, and from a fault back to reset. */
#include <string.h>

#include "board_config.h"
#include "clock.h"
#include "protocol.h"
#include "registers.h"
#include "system.h"
#include "vectors.h"

#define STACK_PAINT 0xA5A5A5A5u
#define NOTE_MAGIC 0x5DEB007Au
#define IRQ_COUNT 86

/* From the linker script. */
extern uint32_t image_start[], stack_bottom[], stack_top[];
extern uint8_t data_load[], data_start[], data_end[], bss_start[], bss_end[];

int main(void);

/* What the last run left for this one: RAM keeps it through a reset. */
static volatile struct {
    uint32_t magic, cause, address;
} note __attribute__((section(".noinit")));

static system_restart_t last_restart;

system_restart_t system_last_restart(void) {
    return last_restart;
}

_Noreturn void system_restart(uint8_t cause, uint32_t address) {
    note.cause = cause;
    note.address = address;
    note.magic = NOTE_MAGIC;
    __asm__ volatile("dsb" ::: "memory");
    SCB_AIRCR = FIELD(SCB_AIRCR_VECTKEY, 0x05FA) | SCB_AIRCR_SYSRESETREQ;
    for (;;) {
        __asm__ volatile("dsb");
    }
}

static system_restart_t take_restart_cause(void) {
    uint32_t flags = RCC_CSR;
    RCC_CSR = flags | RCC_CSR_RMVF;
    bool noted = note.magic == NOTE_MAGIC;
    note.magic = 0;
    /* Power-on sets the brown-out flag too. Every reset sets the pin's; an uploader's jump, none.
     */
    system_restart_t restart = {flags & RCC_CSR_PADRSTF ? RESTART_RESET_PIN : RESTART_UPLOAD, 0};
    if (flags & RCC_CSR_PORRSTF) {
        restart.cause = RESTART_POWER_ON;
    } else if (flags & RCC_CSR_BORRSTF) {
        restart.cause = RESTART_BROWN_OUT;
    } else if (flags & RCC_CSR_WDGRSTF) {
        restart.cause = RESTART_WATCHDOG;
    } else if (noted) {
        restart = (system_restart_t){(uint8_t)note.cause, note.address};
    } else if (flags & RCC_CSR_SFTRSTF) {
        restart.cause = RESTART_REQUESTED;
    }
    return restart;
}

/* Straight after a reset, so that the ROM finds the chip as it expects, with no watchdog. */
static _Noreturn void enter_bootloader(void) {
    const uint32_t *rom = (const uint32_t *)ROM_BOOTLOADER_ADDRESS;
    clock_enable(&RCC_APB2ENR, RCC_APB2ENR_SYSCFGEN);
    SYSCFG_MEMRM = FIELD(SYSCFG_MEMRM_MEM_MODE, 1);
    __asm__ volatile("dsb\n mov sp, %0\n bx %1" ::"r"(rom[0]), "r"(rom[1]));
    __builtin_unreachable();
}

static void paint_stack(void) {
    uint32_t *in_use;
    __asm__ volatile("mov %0, sp" : "=r"(in_use));
    for (volatile uint32_t *word = stack_bottom; word < in_use; word++) {
        *word = STACK_PAINT;
    }
}

uint32_t system_stack_untouched_bytes(void) {
    const volatile uint32_t *word = stack_bottom;
    while (*word == STACK_PAINT) {
        word++;
    }
    return (uintptr_t)word - (uintptr_t)stack_bottom;
}

void startup_reset(void) {
    SCB_CPACR |= SCB_CPACR_CP10 | SCB_CPACR_CP11;
    __asm__ volatile("dsb\n isb" ::: "memory");
    system_restart_t restart = take_restart_cause();
    if (restart.cause == RESTART_BOOTLOADER) {
        enter_bootloader();
    }
    SCB_VTOR = (uintptr_t)image_start;
    paint_stack();
    memcpy(data_start, data_load, (uintptr_t)data_end - (uintptr_t)data_start);
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    last_restart = restart;
    main();
}

/* The stack is the lowest thing in RAM, so it runs over into a bus fault and spoils no data. */
__attribute__((used)) static void report_fault(const uint32_t *frame) {
    if ((uintptr_t)frame < (uintptr_t)stack_bottom) {
        system_restart(RESTART_STACK_OVERFLOW, 0);
    }
    system_restart(RESTART_FAULT, (uintptr_t)(frame + 8) <= (uintptr_t)stack_top ? frame[6] : 0);
}

/* The stack pointer may be what failed, so the reporter gets a fresh one. */
__attribute__((naked)) static void fault_isr(void) {
    __asm__ volatile("mov r0, sp\n ldr r1, =stack_bottom + 256\n mov sp, r1\n b report_fault");
}

/* Only the clock security system raises the NMI. */
static void crystal_lost_isr(void) {
    system_restart(RESTART_CRYSTAL_LOST, 0);
}

/* A vector left empty faults when taken, and so is reported too. */
#define IRQ(number) (16 + (number))
__attribute__((section(".vectors"), used)) static void (*const vectors[IRQ(IRQ_COUNT)])(void) = {
    [0] = (void (*)(void))stack_top,
    [1] = startup_reset,
    [2] = crystal_lost_isr,
    [3] = fault_isr,
    [15] = system_tick_isr,
    [IRQ(IRQ_DMA1_Stream5)] = uart_received_isr,
    [IRQ(IRQ_DMA1_Stream6)] = uart_sent_isr,
    [IRQ(IRQ_ADC)] = sampler_overrun_isr,
    [IRQ(IRQ_USART2)] = uart_idle_isr,
    [IRQ(IRQ_DMA2_Stream0)] = sampler_block_isr,
    [IRQ(IRQ_OTG_FS)] = BOARD_NATIVE_USB ? usb_isr : NULL,
};

/* Sector 0 is the same in every image, and only leads to the table above. So a chip that an
 * uploader starts between the two parts of an image still runs whole code. */
__attribute__((section(".boot.text"), naked)) static void boot(void) {
    __asm__ volatile("ldr r0, =image_start\n ldr r1, [r0]\n mov sp, r1\n ldr pc, [r0, #4]");
}

__attribute__((section(".boot.vectors"), used)) static void (*const boot_vectors[])(void) = {
    (void (*)(void))stack_top, boot, boot, boot};

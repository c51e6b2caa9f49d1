/* Sector 0 holds the boot vectors, sectors 1 to 3 the settings and the log, 4 to 7 the image. */
MEMORY {
    BOOT    (rx) : ORIGIN = 0x08000000, LENGTH = 16K
    STORE   (r)  : ORIGIN = 0x08004000, LENGTH = 48K
    CODE    (rx) : ORIGIN = 0x08010000, LENGTH = 448K
    RAM     (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}

store_start = ORIGIN(STORE);
image_start = ORIGIN(CODE);

SECTIONS {
    .boot : { KEEP(*(.boot.vectors)) *(.boot.text) } > BOOT
    .text : { KEEP(*(.vectors)) *(.text .text.*) } > CODE
    .rodata : { *(.rodata .rodata.*) . = ALIGN(4); } > CODE

    .stack (NOLOAD) : { stack_bottom = .; . += 5K; stack_top = .; } > RAM
    .noinit (NOLOAD) : { *(.noinit) } > RAM
    .data : ALIGN(4) { data_start = .; *(.data .data.*) . = ALIGN(4); data_end = .; } > RAM AT> CODE
    data_load = LOADADDR(.data);
    .bss (NOLOAD) : { bss_start = .; *(.bss .bss.* COMMON) bss_end = .; } > RAM AT> RAM

    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame*) }
}

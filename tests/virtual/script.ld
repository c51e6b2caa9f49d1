SECTIONS {
    .vectors 0x08000000 : { KEEP(*(.vectors)) }
    .text 0x08010000 : { *(.text* .rodata*) }
    .bss 0x20001000 (NOLOAD) : { stack_top = .; *(.bss*) }
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab*) }
}

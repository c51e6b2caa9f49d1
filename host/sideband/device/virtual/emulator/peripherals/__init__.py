"""Strict models of the STM32F411's peripherals, after its reference manual (RM0383)."""

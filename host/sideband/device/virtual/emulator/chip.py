"""An STM32F411 on one of the boards: core, peripherals and virtual time."""

import math
import mmap
import struct
from collections import deque

import numpy as np
import unicorn
from unicorn import arm_const as arm

from sideband.device.boards import board_type
from sideband.device.virtual.board import Mode, Options
from sideband.device.virtual.emulator import layout
from sideband.device.virtual.emulator.core import Core
from sideband.device.virtual.emulator.exceptions import UNMASKABLE, Exceptions
from sideband.device.virtual.emulator.feed import Feed
from sideband.device.virtual.emulator.peripherals import adc, clocks, otg, system, timers
from sideband.device.virtual.emulator.peripherals.base import EPSILON_S, Peripheral, Register
from sideband.device.virtual.emulator.peripherals.dma import Dma
from sideband.device.virtual.emulator.peripherals.flash import Cells, Flash
from sideband.device.virtual.emulator.peripherals.gpio import Gpio
from sideband.device.virtual.emulator.peripherals.usart import Usart
from sideband.device.virtual.emulator.peripherals.usb_host import UsbHost
from sideband.device.virtual.emulator.program import FLASH, RAM, Program
from sideband.device.virtual.emulator.violations import (
    BootloaderEntered,
    Fault,
    PowerLost,
    Reset,
    Violation,
)
from sideband.device.virtual.emulator.wire import Wire

RAM_BYTES = 128 * 1024
PIN_HISTORY = 100_000
_ROM, _ROM_BYTES = 0x1FFF_0000, 0x8000
_BOOTLOADER = (0x2000_3000, _ROM + 0x101)  # its stack and entry: made up, like the rest of it
_UNIQUE_ID, _VREFINT_CAL = 0x1FFF_7A10, 0x1FFF_7A2A
_REGISTER_SPACE = ((0x4000_0000, 0x8_0000), (0x5000_0000, 0x4_0000), (0xE000_0000, 0x10_0000))


class Chip:
    def __init__(self, program: Program, flash: mmap.mmap, feed: Feed, options: Options) -> None:
        self.board, self.feed, self.wire = board_type(options.board_id), feed, Wire()
        self.cells = Cells(flash)
        self.cells.upload({at - FLASH: part for at, part in program.contents.items()})
        self.core = core = Core(program, flash, mmap.mmap(-1, RAM_BYTES))
        self.state = core.state
        core.on_denied = self._denied
        core.uc.mem_map(_ROM, _ROM_BYTES, unicorn.UC_PROT_READ)
        core.uc.mem_write(_ROM, struct.pack("<2I", *_BOOTLOADER))
        core.uc.mem_write(_UNIQUE_ID, options.unique_id)
        core.uc.mem_write(_VREFINT_CAL, struct.pack("<H", adc.vrefint_count(3.3)))
        for base, size in _REGISTER_SPACE:
            core.map_registers(base, size, self._read, self._write)
        self._fresh_core = core.uc.context_save()
        self.crystal, self.usb_reading = options.crystal, True
        self._takes_faults = options.take_faults
        self.usb_plugged = self.uses_usb = options.usb
        self.button_pressed = self.hung = self.asleep = False
        self.mode: Mode = "off"
        self.boots = 0
        self.asleep_s = 0.0
        self.pins: dict[str, bool] = {}
        self.pin_history: dict[str, deque[tuple[float, bool | None]]] = {}
        self._epoch_s, self._epoch_cycles, self._hz = 0.0, 0, clocks.HSI_HZ
        self._rng = np.random.default_rng(0)
        self._build()

    def _build(self) -> None:
        self._next_due = math.inf
        self.nvic, self.scb = system.Nvic(self), system.Scb(self)
        self.rcc, self.flash = clocks.Rcc(self), Flash(self)
        self.pwr = clocks.Pwr(self, "PWR", 0x4000_7000, "APB1ENR.PWREN")
        self.syscfg = clocks.Syscfg(self, "SYSCFG", 0x4001_3800, "APB2ENR.SYSCFGEN")
        self.ports = {port: Gpio(self, port) for port in "ABCD"}
        self.timer, self.systick = timers.Timer(self), timers.SysTick(self)
        self.watchdog, self.adc = timers.Watchdog(self), adc.Adc(self)
        self.adc_common = adc.AdcCommon(self, "C_ADC", 0x4001_2300, self.adc.clock)
        self.otg = otg.Otg(self)
        self.usart = Usart(self, Wire() if self.uses_usb else self.wire)
        self.usb_host = UsbHost(self, self.wire if self.uses_usb else Wire())
        self.link = self.usb_host if self.uses_usb else self.usart
        self._timed: list[Peripheral] = [
            self.adc,
            self.usart,
            self.usb_host,
            self.systick,
            self.watchdog,
        ]
        self.peripherals: list[Peripheral] = [
            *(*self._timed, self.timer, self.adc_common, Dma(self, 1), Dma(self, 2)),
            *(self.nvic, self.scb, system.Dwt(self), self.rcc, self.flash, self.pwr, self.syscfg),
            *(*self.ports.values(), self.otg),
        ]
        self._registers = {
            peripheral.base + register.layout.offset: (peripheral, register)
            for peripheral in self.peripherals
            for register in peripheral.registers.values()
        }
        self._exceptions = Exceptions(self.core, self.nvic)

    @property
    def now(self) -> float:
        return self._epoch_s + (self.state.cycles - self._epoch_cycles) / self._hz

    def _set_time(self, seconds: float) -> None:
        self._epoch_s, self._epoch_cycles, self._hz = seconds, self.state.cycles, self.rcc.core_hz

    def wake_by(self, seconds: float) -> None:
        """A peripheral is due then."""
        if seconds < self._next_due:
            self._next_due = seconds
            self._stop_by(seconds)

    def interrupt_core(self) -> None:
        self.state.deadline = 0

    def _stop_by(self, seconds: float) -> None:
        cycles = self._epoch_cycles + (seconds - self._epoch_s) * self._hz
        if cycles < self.state.deadline:
            self.state.deadline = math.ceil(cycles)

    def stall(self, seconds: float) -> None:
        self.state.cycles += round(seconds * self._hz)

    def before_clock_change(self) -> None:
        for peripheral in (self.systick, self.timer):
            peripheral.catch_up()

    def after_clock_change(self) -> None:
        self._set_time(self.now)
        self.interrupt_core()
        for peripheral in self.peripherals:
            peripheral.clocks_changed()

    def drive(self, pin: str, level: bool | None) -> None:
        if self.pins.get(pin) != level:
            self.pin_history.setdefault(pin, deque(maxlen=PIN_HISTORY)).append((self.now, level))
            if level is None:
                del self.pins[pin]
            else:
                self.pins[pin] = level

    def power_off(self, mode: Mode = "off") -> None:
        self.mode = mode
        for pin in list(self.pins):
            self.drive(pin, None)
        self.wire.to_board.clear()
        self.wire.awaits_reply = False
        self._build()

    def power_on(self) -> None:
        self.power_off()
        self.core.ram[:] = self._rng.bytes(RAM_BYTES)
        self.reset("PORRSTF", "BORRSTF")

    def reset(self, *causes: str) -> None:
        core, flags = self.core, self.rcc.CSR.value
        self.power_off("running")
        self.rcc.CSR.value = flags
        for flag in (*causes, "PADRSTF"):  # every reset also pulls the pin
            setattr(self.rcc.CSR, flag, 1)
        self.boots += 1
        self.hung = self.asleep = False
        self._set_time(self.now)
        sp, entry = struct.unpack_from("<2I", core.flash)
        if not (RAM < sp <= RAM + RAM_BYTES and sp % 8 == 0 and entry & 1):
            raise Violation(f"the vector table is not valid: it starts {sp:#010x}, {entry:#010x}")
        core.uc.context_restore(self._fresh_core)
        core.uc.reg_write(arm.UC_ARM_REG_SP, sp)
        core.uc.reg_write(arm.UC_ARM_REG_LR, 0xFFFF_FFFF)
        core.set_stack(sp)
        if self._takes_faults:
            self.state.stack_limit = 0
        core.jump(entry & ~1)

    def hang(self) -> None:
        """The main loop stops for good, and interrupts go on."""
        self.hung = True
        self.core.uc.reg_write(arm.UC_ARM_REG_PRIMASK, 0)

    def fault(self) -> None:
        self.nvic.pend(self.nvic.HARD_FAULT)

    def step(self, until_s: float) -> None:
        """Go on until something happens, or until then."""
        if self.mode != "running":
            self._set_time(until_s)
            return
        try:
            self._step(until_s)
        except Reset as reset:
            self.reset(*reset.args)
        except Fault:
            self.core.jump(self.state.address)
            # In the fault handler it is a lock-up, and Unicorn cannot leave an IT block.
            if not self._takes_faults or self.nvic.active & UNMASKABLE or self.core.in_it_block():
                raise
            self.fault()
        except PowerLost:
            self.power_off()
        except BootloaderEntered:
            self.power_off("bootloader")

    def _step(self, until_s: float) -> None:
        now, nvic = self.now, self.nvic
        if self._next_due <= now + EPSILON_S:
            for peripheral in self._timed:
                if peripheral.due <= now + EPSILON_S:
                    peripheral.catch_up()
            self._next_due = min([peripheral.due for peripheral in self._timed])
        until_s = min(until_s, self._next_due)
        self.state.deadline = layout.NEVER
        if nvic.pending & nvic.enabled:
            self.asleep = False
            self._exceptions.take(self.scb.VTOR.value)
        if self.asleep or (self.hung and not nvic.active):
            self.asleep_s += until_s - now
            self._set_time(until_s)
            return
        self._stop_by(until_s)
        # An instant that only rounding keeps from now must still be passed.
        self.state.deadline = max(self.state.deadline, self.state.cycles + 1)
        stop = self.core.run()
        if stop == layout.ASLEEP:
            self.asleep = True
            self.flash.check_cache()
        elif stop == layout.RETURNED:
            self._exceptions.leave(self.core.register(arm.UC_ARM_REG_PC))

    @property
    def idle(self) -> bool:
        """Nothing will happen until a timer or the PC does something."""
        return (self.asleep or self.hung) and not (
            self.link.busy or self.nvic.pending & self.nvic.enabled
        )

    def _find(self, address: int, size: int) -> tuple[Peripheral, Register]:
        found = self._registers.get(address)
        if found is None or size != 4:
            raise Violation(f"a {8 * size}-bit access to the register {address:#x} is not modelled")
        return found

    def _read(self, address: int, size: int) -> int:
        if address in otg.FIFOS:
            return self.otg.read_fifo(size)
        peripheral, register = self._find(address, size)
        return peripheral.read(register)

    def _write(self, address: int, size: int, value: int) -> None:
        if address in otg.FIFOS:
            self.otg.write_fifo(address, size, value)
        else:
            peripheral, register = self._find(address, size)
            peripheral.write(register, value)

    def _denied(self, access: int, address: int, size: int, value: int) -> bool:
        """The core did what its memory map forbids. True if the chip has a use for it."""
        if access == unicorn.UC_MEM_WRITE_PROT and address < _ROM:
            self.flash.program(address - FLASH, size, value)
            return True
        if access == unicorn.UC_MEM_FETCH_PROT and address == _BOOTLOADER[1] - 1:
            self._check_bootloader_entry()
            raise BootloaderEntered
        return False

    def _check_bootloader_entry(self) -> None:
        read = self.core.register
        for wrong, what in (
            (read(arm.UC_ARM_REG_SP) != _BOOTLOADER[0], "without its own stack"),
            (self.syscfg.MEMRM.MEM_MODE != 1, "without system memory mapped at 0"),
            (self.scb.VTOR.value not in (0, _ROM), "with the firmware's vector table"),
            (read(arm.UC_ARM_REG_PRIMASK) or self.nvic.active, "with interrupts masked"),
            (self.nvic.enabled >> 16 or self.systick.CSR.ENABLE, "with interrupts set up"),
            (self.rcc.CR.PLLON, "with the PLL on"),
            (self.watchdog.started, "with the watchdog running"),
        ):
            if wrong:
                raise Violation(f"the ROM bootloader was entered {what}")

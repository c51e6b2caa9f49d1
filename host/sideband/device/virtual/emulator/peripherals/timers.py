"""TIM2, SysTick and the watchdog."""

import math
from typing import TYPE_CHECKING, Any

from sideband.device.virtual.emulator.peripherals.base import EPSILON_S, Peripheral
from sideband.device.virtual.emulator.violations import Reset

if TYPE_CHECKING:
    from sideband.device.virtual.emulator.chip import Chip

_UPDATE = 2  # MMS
# The watchdog's oscillator is taken at whichever end of its range is worse.
_LSI_FASTEST_HZ, _LSI_SLOWEST_HZ = 47e3, 17e3


class Timer(Peripheral):
    TABLE = """
    CR1 0x00 CEN:0
    CR2 0x04 MMS:4+3
    CNT 0x24 CNT:0+32
    ARR 0x2C=0xFFFFFFFF ARR:0+32
    """

    def __init__(self, chip: "Chip") -> None:
        super().__init__(chip, "TIM2", 0x4000_0000, "APB1ENR.TIM2EN")
        self._hz = 0.0  # while it counts
        self._zero_at = self.first_trigger_s = 0.0
        self.period_s = math.inf

    def next_trigger(self, after_s: float) -> float:
        if not self._hz or self.CR2.MMS != _UPDATE:
            return math.inf
        periods = math.floor((after_s - self._zero_at + EPSILON_S) / self.period_s)
        return self._zero_at + (max(periods, 0) + 1) * self.period_s

    def catch_up(self) -> None:
        self.chip.adc.catch_up()
        if self._hz:
            self.CNT.value = round((self.chip.now - self._zero_at) * self._hz) % (
                self.ARR.value + 1
            )

    def clocks_changed(self, old: Any = None) -> None:
        rcc, was_counting = self.chip.rcc, self._hz
        self._hz = self.CR1.CEN * min(2 * rcc.apb1_hz, rcc.core_hz)
        if self._hz:
            self.require(self.CNT.value <= self.ARR.value, "CNT is past ARR, and will run to 2**32")
            self._zero_at = self.chip.now - self.CNT.value / self._hz
            self.period_s = (self.ARR.value + 1) / self._hz
            if not was_counting:
                self.first_trigger_s = self._zero_at + self.period_s
                self.chip.feed.cue(self.first_trigger_s)
        self.chip.adc.plan()

    wrote_CR1 = wrote_CR2 = wrote_CNT = wrote_ARR = clocks_changed


class SysTick(Peripheral):
    TABLE = """
    CSR 0x0 ENABLE:0 TICKINT:1 CLKSOURCE:2 COUNTFLAG:16!
    RVR 0x4 RELOAD:0+24
    CVR 0x8 CURRENT:0+32
    """

    def __init__(self, chip: "Chip") -> None:
        super().__init__(chip, "SYST", 0xE000_E010)
        self._hz = 0.0

    def catch_up(self) -> None:
        if self._hz:
            now, period_s = self.chip.now, (self.RVR.value + 1) / self._hz
            if now + EPSILON_S >= self.due:
                self.CSR.COUNTFLAG = 1
                if self.CSR.TICKINT:
                    self.chip.nvic.pend(self.chip.nvic.SYSTICK)
                self.schedule(self.due + period_s * ((now + EPSILON_S - self.due) // period_s + 1))
            self.CVR.value = min(round((self.due - now) * self._hz), self.RVR.value)

    def clocks_changed(self, old: Any = None) -> None:
        self._hz = self.CSR.ENABLE * self.chip.rcc.core_hz / (1 if self.CSR.CLKSOURCE else 8)
        ticks = self.CVR.value or self.RVR.value + 1
        self.schedule(self.chip.now + ticks / self._hz if self._hz else math.inf)

    def wrote_CSR(self, old: Any) -> None:
        self.require(self.RVR.value or not self.CSR.ENABLE, "started with a reload value of 0")
        self.clocks_changed()

    def wrote_CVR(self, old: Any) -> None:
        self.CVR.value = self.CSR.COUNTFLAG = 0
        self.clocks_changed()

    def read_CSR(self) -> int:
        value, self.CSR.COUNTFLAG = self.CSR.value, 0
        return value


class Watchdog(Peripheral):
    TABLE = """
    KR 0x0 KEY:0+16
    PR 0x4 PR:0+3
    RLR 0x8=0xFFF RL:0+12
    SR 0xC PVU:0! RVU:1!
    """

    def __init__(self, chip: "Chip") -> None:
        super().__init__(chip, "IWDG", 0x4000_3000)
        self.started = self._unlocked = False
        self._tick_s, self._reload = 4 / _LSI_FASTEST_HZ, 0xFFF
        self._updated_at = math.inf  # new settings take five ticks of its oscillator to arrive

    def catch_up(self) -> None:
        now = self.chip.now
        if self._updated_at <= min(now, self.due):
            ticks_left = (self.due - self._updated_at) / self._tick_s
            self._tick_s, self._reload = (4 << min(self.PR.PR, 6)) / _LSI_FASTEST_HZ, self.RLR.RL
            self.schedule(self._updated_at + ticks_left * self._tick_s)
            self.SR.value, self._updated_at = 0, math.inf
        if now + EPSILON_S >= self.due:
            raise Reset("WDGRSTF")

    def wrote_KR(self, old: Any) -> None:
        key, self.KR.value = self.KR.value, 0
        self.require(key in (0x5555, 0xAAAA, 0xCCCC), f"{key:#x} is not a key")
        self._unlocked = key == 0x5555
        if key == 0xCCCC and not self.started:
            self.started = True
            self._begin_update()
        if self.started and not self._unlocked:
            self.schedule(self.chip.now + (self._reload + 1) * self._tick_s)

    def _wrote_setting(self, old: Any) -> None:
        name = old.layout.name
        busy = 1 if name == "PR" else 2
        self.require(self._unlocked, f"{name} was written without the key 0x5555")
        self.require(not self.SR.value & busy, f"{name} was written during its last update")
        self.SR.value |= busy
        self._begin_update()

    wrote_PR = wrote_RLR = _wrote_setting

    def _begin_update(self) -> None:
        if self.started and self.SR.value:
            self._updated_at = self.chip.now + 5 / _LSI_SLOWEST_HZ

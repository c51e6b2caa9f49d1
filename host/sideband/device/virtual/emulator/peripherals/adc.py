"""The ADC: single conversions started by software, and scans triggered by the timer."""

import math
from bisect import bisect_right
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from sideband.device.virtual.emulator.peripherals.base import EPSILON_S, Peripheral
from sideband.device.virtual.emulator.peripherals.dma import TO_MEMORY, Stream
from sideband.device.virtual.emulator.peripherals.gpio import ANALOG
from sideband.sampling import MAX_COUNT

if TYPE_CHECKING:
    from sideband.device.virtual.emulator.chip import Chip

IRQ = 18
VREFINT_VOLTS = 1.21
_VREFINT = 17
_SENSORS = {1: ("A", 1), 8: ("B", 0), 9: ("B", 1)}  # channel: pin, in the order of the phases
_SAMPLE_CYCLES = (3, 15, 28, 56, 84, 112, 144, 480)
_TIM2_TRGO = 6
_MARGIN_S = 1e-7
_POWER_UP_S = 3e-6
_VREFINT_S = 10e-6  # to start, and to be sampled


def vrefint_count(rail_volts: float) -> int:
    return round(MAX_COUNT * VREFINT_VOLTS / rail_volts)


class AdcCommon(Peripheral):
    TABLE = "CCR 0x04 ADCPRE:16+2 TSVREFE:23"
    reference_on_at = math.inf

    def catch_up(self) -> None:
        self.chip.adc.catch_up()

    def wrote_CCR(self, old: Any) -> None:
        if self.CCR.TSVREFE != old.TSVREFE:
            self.reference_on_at = self.chip.now if self.CCR.TSVREFE else math.inf
        self.chip.adc.clocks_changed()


class Adc(Peripheral):
    TABLE = """
    SR 0x00 AWD:0 EOC:1 JEOC:2 JSTRT:3 STRT:4 OVR:5
    CR1 0x04 SCAN:8 OVRIE:26
    CR2 0x08 ADON:0 DMA:8 DDS:9 EXTSEL:24+4 EXTEN:28+2 SWSTART:30
    SMPR1 0x0C SMPx_x:0+27
    SMPR2 0x10 SMPx_x:0+30
    SQR1 0x2C L:20+4
    SQR3 0x34 SQ1:0+5 SQ2:5+5 SQ3:10+5 SQ4:15+5 SQ5:20+5 SQ6:25+5
    DR 0x4C DATA:0+16!
    """

    def __init__(self, chip: "Chip") -> None:
        super().__init__(chip, "ADC1", 0x4001_2000, "APB2ENR.ADC1EN")
        self.streams: list[Stream | None] = [None]
        self._on_at = self._served_at = 0.0
        self._trigger_at = self._quiet_until = math.inf  # the next trigger, the next change
        self._channels: list[int] = []  # empty until the settings have been checked
        self._ends_s: list[float] = []  # of each conversion, from the trigger
        self._in_flight: list[tuple[float, int]] = []  # (end, count) for the rest of a scan
        self._until_overrun = math.inf  # conversions

    def inject_overrun(self, after_conversions: int) -> None:
        """Lose a conversion, this far into the next scan."""
        self.catch_up()
        self._until_overrun = len(self._in_flight) + after_conversions
        self.plan()

    def _next_trigger(self) -> float:
        if not (self.CR2.ADON and self.CR2.EXTEN) or self.SR.OVR:
            return math.inf
        # Rounding must neither repeat the trigger just served, nor skip the one that was next.
        after_s = max(self._served_at + _MARGIN_S, min(self.chip.now, self._trigger_at - _MARGIN_S))
        return self.chip.timer.next_trigger(after_s)

    def _prepare(self, start_s: float) -> None:
        self.require(start_s >= self._on_at + _POWER_UP_S, "converted within 3 us of ADON")
        if self._channels:
            return
        clock_hz = self.chip.rcc.apb2_hz / (2 * self.chip.adc_common.CCR.ADCPRE + 2)
        self.require(clock_hz <= 36e6, f"its clock is {clock_hz / 1e6:g} MHz, over 36")
        self.require(self.CR1.SCAN or not self.SQR1.L, "a sequence is set up, but SCAN is clear")
        self.require(self.SQR1.L < 6, "a sequence of more than six is not modelled")
        channels = [self.SQR3.value >> 5 * rank & 31 for rank in range(self.SQR1.L + 1)]
        codes = self.SMPR1.value << 30 | self.SMPR2.value
        sample_s = [_SAMPLE_CYCLES[codes >> 3 * channel & 7] / clock_hz for channel in channels]
        for channel, seconds in zip(channels, sample_s, strict=True):
            if channel == _VREFINT:
                ready = start_s + seconds >= self.chip.adc_common.reference_on_at + _VREFINT_S
                self.require(ready, "VREFINT was sampled before TSVREFE had been set for 10 us")
                self.require(seconds >= _VREFINT_S, "VREFINT needs 10 us of sampling")
            else:
                self.require(channel in _SENSORS, f"no sensor is wired to channel {channel}")
                port, number = _SENSORS[channel]
                analog = self.chip.ports[port].mode(number) == ANALOG
                self.require(analog, f"P{port}{number} is not in analog mode")
        self._channels = channels
        self._ends_s = list(accumulate(seconds + 12 / clock_hz for seconds in sample_s))

    def _scan(self, first_s: float, period_s: float, scans: int, now: float) -> None:
        self._prepare(first_s)
        counts = self.chip.feed.sample(first_s, period_s, scans)
        if self._channels != list(_SENSORS):
            reference = np.full((scans, 1), vrefint_count(self.chip.board.rail_volts), np.uint16)
            columns = [[*_SENSORS, _VREFINT].index(channel) for channel in self._channels]
            counts = np.hstack([counts, reference])[:, columns]
        last_s = first_s + (scans - 1) * period_s
        done = bisect_right(self._ends_s, now - last_s)
        rest = zip(self._ends_s[done:], counts[-1, done:].tolist(), strict=True)
        self._in_flight = [(last_s + end_s, count) for end_s, count in rest]
        self.SR.STRT = 1
        self._deliver(counts.reshape(-1)[: counts.size - len(self._in_flight)])

    def _deliver(self, counts: np.ndarray) -> None:
        if not len(counts):
            return
        self.DR.value = int(counts[-1])
        if not self.CR2.DMA:
            self.SR.EOC = not self._in_flight
            return
        taken = int(min(len(counts), self._until_overrun))
        self._until_overrun -= taken
        stream = self.streams[TO_MEMORY]
        if stream and not self.CR2.DDS:
            self.require(not stream.cr.CIRC | stream.cr.DBM, "circular DMA stops without DDS")
        if not stream or stream.store(counts[:taken].tobytes()) or taken < len(counts):
            self.SR.OVR, self._in_flight, self._until_overrun = 1, [], math.inf
            self._update_line()

    def catch_up(self) -> None:
        now = self.chip.now + EPSILON_S
        if now < self._quiet_until:
            return
        if self._in_flight and self._in_flight[0][0] <= now:
            done = [count for end_s, count in self._in_flight if end_s <= now]
            del self._in_flight[: len(done)]
            self._deliver(np.array(done, np.uint16))
        first_s = self._trigger_at
        if first_s <= now and not self.SR.OVR:
            period_s = self.chip.timer.period_s
            scans = int((now - first_s) / period_s) + 1
            self._served_at = first_s + (scans - 1) * period_s
            self._trigger_at = self._served_at + period_s
            self._scan(first_s, period_s, scans, now)
            self.require(self._ends_s[-1] < period_s, "a scan takes longer than the timer's period")
        self.plan()

    def plan(self) -> None:
        """Schedule the next conversion that the firmware could hear of."""
        stream = self.streams[TO_MEMORY]
        conversions = int(min(stream.until_event(), self._until_overrun + 1)) if stream else 1
        first_s = self._trigger_at = self._next_trigger()
        self._quiet_until = self._in_flight[0][0] if self._in_flight else first_s
        if conversions <= len(self._in_flight):
            self.schedule(self._in_flight[conversions - 1][0])
        elif first_s < math.inf and self._channels:
            scans, rank = divmod(conversions - len(self._in_flight) - 1, len(self._channels))
            self.schedule(first_s + scans * self.chip.timer.period_s + self._ends_s[rank])
        else:
            self.schedule(first_s)

    def clocks_changed(self, old: Any = None) -> None:
        self._channels = []
        self.plan()

    wrote_SMPR1 = wrote_SMPR2 = wrote_SQR1 = wrote_SQR3 = clocks_changed

    def wrote_CR1(self, old: Any) -> None:
        self._update_line()
        self.clocks_changed()

    def wrote_CR2(self, old: Any) -> None:
        cr2, now = self.CR2, self.chip.now
        self.require(
            not cr2.EXTEN or (cr2.EXTEN, cr2.EXTSEL) == (1, _TIM2_TRGO),
            f"trigger {cr2.EXTSEL} on edge {cr2.EXTEN} never comes: TIM2_TRGO is 6, rising is 1",
        )
        if not old.ADON:
            self._on_at = now
        if not cr2.ADON:
            self._in_flight = []
        if cr2.SWSTART:
            self.require(cr2.ADON, "SWSTART with ADON clear")
            cr2.SWSTART = 0
            self._scan(now, 0, 1, now)
        self.plan()

    def wrote_SR(self, old: Any) -> None:
        self.SR.value &= old.value
        self._update_line()
        self.plan()

    def read_DR(self) -> None:
        self.SR.EOC = 0

    def _update_line(self) -> None:
        self.chip.nvic.set_line(IRQ, self.SR.OVR and self.CR1.OVRIE)

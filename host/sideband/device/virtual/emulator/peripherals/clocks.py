"""RCC and PWR: oscillators, the PLL, bus clocks and reset flags."""

import math
from typing import TYPE_CHECKING, Any

from sideband.device.virtual.emulator.peripherals.base import Peripheral

if TYPE_CHECKING:
    from sideband.device.virtual.emulator.chip import Chip

HSI_HZ = 16e6
HSI_ERROR = 1.01  # its limit at 25 degrees
CRYSTAL_START_S = 2e-3
PLL_LOCK_S = 200e-6
_HSI, _HSE, _PLL = range(3)
_MAX_HZ_BY_VOS = (64e6, 64e6, 84e6, 100e6)
_MAX_HZ_BY_WAIT_STATES = (30e6, 64e6, 90e6)  # at 2.7 to 3.6 V


class Pwr(Peripheral):
    TABLE = "CR 0x00=0x8000 VOS:14+2"

    def wrote_CR(self, old: Any) -> None:
        changed = self.CR.VOS != old.VOS
        self.require(not (changed and self.chip.rcc.CR.PLLON), "VOS was changed with the PLL on")


class Rcc(Peripheral):
    TABLE = """
    CR 0x00=0x83 HSION:0 HSIRDY:1! HSEON:16 HSERDY:17! HSEBYP:18 CSSON:19 PLLON:24 PLLRDY:25!
    PLLCFGR 0x04=0x24003010 PLLM:0+6 PLLN:6+9 PLLP:16+2 PLLSRC:22 PLLQ:24+4
    CFGR 0x08 SW:0+2 SWS:2+2! PPRE1:10+3 PPRE2:13+3
    CIR 0x0C CSSF:7! CSSC:23
    AHB2RSTR 0x14 OTGFSRST:7
    AHB1ENR 0x30 GPIOAEN:0 GPIOBEN:1 GPIOCEN:2 GPIODEN:3 DMA1EN:21 DMA2EN:22
    AHB2ENR 0x34 OTGFSEN:7
    APB1ENR 0x40 TIM2EN:0 USART2EN:17 PWREN:28
    APB2ENR 0x44 ADC1EN:8 SYSCFGEN:14
    CSR 0x74 RMVF:24 BORRSTF:25! PADRSTF:26! PORRSTF:27! SFTRSTF:28! WDGRSTF:29!
    """

    def __init__(self, chip: "Chip") -> None:
        super().__init__(chip, "RCC", 0x4002_3800)
        self._crystal_at = self._lock_at = math.inf
        self.core_hz = self.apb1_hz = self.apb2_hz = HSI_HZ * HSI_ERROR

    @property
    def usb_hz(self) -> float:
        return self._vco_hz() / self.PLLCFGR.PLLQ if self.CR.PLLRDY else 0

    def _vco_hz(self) -> float:
        source_hz = self.chip.board.crystal_hz if self.PLLCFGR.PLLSRC else HSI_HZ * HSI_ERROR
        return source_hz / self.PLLCFGR.PLLM * self.PLLCFGR.PLLN

    def catch_up(self) -> None:
        now = self.chip.now
        self.CR.HSERDY, self.CR.PLLRDY = now >= self._crystal_at, now >= self._lock_at
        wanted = self.CFGR.SW
        if wanted != self.CFGR.SWS and (self.CR.HSIRDY, self.CR.HSERDY, self.CR.PLLRDY)[wanted]:
            self.CFGR.SWS = wanted
            self._apply()

    def wrote_CR(self, old: Any) -> None:
        cr, board, now = self.CR, self.chip.board, self.chip.now
        self.require(cr.HSEBYP == old.HSEBYP or not old.HSEON, "HSEBYP was changed with HSE on")
        in_use = {self.CFGR.SWS, self.PLLCFGR.PLLSRC if cr.PLLON else None}
        running = (cr.HSION, cr.HSEON, cr.PLLON)
        self.require(
            all(running[source] for source in in_use if source is not None),
            "a clock that the core or the PLL runs on is off",
        )
        cr.HSIRDY = cr.HSION
        if cr.HSEON and not old.HSEON:
            self.require(
                board.crystal_bypass == cr.HSEBYP,
                f"HSEBYP must be {int(board.crystal_bypass)} on the {board.id}",
            )
            self._crystal_at = now + CRYSTAL_START_S if self.chip.crystal else math.inf
        if cr.PLLON and not old.PLLON:
            self._check_pll()
            self._lock_at = max(now, self._crystal_at if self.PLLCFGR.PLLSRC else 0) + PLL_LOCK_S
        if not cr.HSEON:
            self._crystal_at = math.inf
        if not cr.PLLON:
            self._lock_at = math.inf

    def _check_pll(self) -> None:
        pll = self.PLLCFGR
        self.require(pll.PLLM >= 2 and pll.PLLQ >= 2, "PLLM and PLLQ must be 2 or more")
        self.require(50 <= pll.PLLN <= 432, "PLLN must be 50 to 432")
        vco_mhz = self._vco_hz() / 1e6
        input_mhz = vco_mhz / pll.PLLN
        self.require(0.95 <= input_mhz <= 2.1, f"the PLL's input is {input_mhz:g} MHz, not 1 to 2")
        self.require(100 <= vco_mhz <= 432, f"the VCO runs at {vco_mhz:g} MHz, not 100 to 432")

    def wrote_PLLCFGR(self, old: Any) -> None:
        self.require(not self.CR.PLLON, "PLLCFGR was written with the PLL on")

    def wrote_CFGR(self, old: Any) -> None:
        self.require(self.CFGR.SW != 3, "SW = 3 selects no clock")
        self._apply()
        self.catch_up()

    def _apply(self) -> None:
        source = self.CFGR.SWS
        if source == _PLL:
            core_hz = self._vco_hz() / (2 * self.PLLCFGR.PLLP + 2)
        else:
            core_hz = self.chip.board.crystal_hz if source == _HSE else HSI_HZ * HSI_ERROR
        self.chip.before_clock_change()
        self.core_hz = core_hz
        self.apb1_hz = core_hz / 2 ** max(0, self.CFGR.PPRE1 - 3)
        self.apb2_hz = core_hz / 2 ** max(0, self.CFGR.PPRE2 - 3)
        self.check_limits()
        self.chip.after_clock_change()

    def check_limits(self) -> None:
        speed = f"{self.core_hz / 1e6:g} MHz"
        scale = self.chip.pwr.CR.VOS
        self.require(self.core_hz <= _MAX_HZ_BY_VOS[scale], f"{speed} is too fast for VOS {scale}")
        needed = sum(self.core_hz > limit for limit in _MAX_HZ_BY_WAIT_STATES)
        self.require(needed <= self.chip.flash.ACR.LATENCY, f"{speed} needs {needed} wait states")
        self.require(self.apb1_hz <= 50e6, f"APB1 runs at {self.apb1_hz / 1e6:g} MHz, over 50")

    def _wrote_enables(self, old: Any) -> None:
        register = self.registers[old.layout.name]
        for peripheral in self.chip.peripherals:
            name, _, bit = peripheral.clock.partition(".")
            if name == old.layout.name and getattr(register, bit) != getattr(old, bit):
                self.require(getattr(register, bit), f"stopping {bit} again is not modelled")
                # The errata sheet: the very next instruction may find the clock still off.
                peripheral.clocked_from = self.chip.state.cycles + 3

    wrote_AHB1ENR = wrote_AHB2ENR = wrote_APB1ENR = wrote_APB2ENR = _wrote_enables

    def wrote_AHB2RSTR(self, old: Any) -> None:
        self.require(not self.AHB2ENR.OTGFSEN, "a reset of OTG_FS in use is not modelled")

    def wrote_CSR(self, old: Any) -> None:
        if self.CSR.RMVF:
            self.CSR.value = 0

    def wrote_CIR(self, old: Any) -> None:
        if self.CIR.CSSC:
            self.CIR.value = 0
            self.chip.nvic.set_line(self.chip.nvic.NMI, False)

    def lose_crystal(self) -> None:
        was_running, self._crystal_at = self.CR.HSERDY, math.inf
        if was_running:
            self.require(self.CR.CSSON, "the crystal failed with CSSON clear, so the core stands")
            self.CR.HSEON = self.CR.PLLON = 0
            self.CR.HSION = self.CR.HSIRDY = self.CIR.CSSF = 1
            self.CFGR.SW, self._lock_at = _HSI, math.inf
            self.catch_up()
            self.chip.nvic.set_line(self.chip.nvic.NMI, True)


class Syscfg(Peripheral):
    TABLE = "MEMRM 0x00 MEM_MODE:0+2"

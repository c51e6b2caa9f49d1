"""The flash controller. Each operation stalls the core for the datasheet's longest time."""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from sideband.device.virtual.emulator.peripherals.base import Peripheral
from sideband.device.virtual.emulator.violations import PowerLost

if TYPE_CHECKING:
    from sideband.device.virtual.emulator.chip import Chip

_SECTOR_KIB = (16, 16, 16, 16, 64, 128, 128, 128)
SECTORS = [
    range(1024 * start, 1024 * stop)
    for start, stop in itertools.pairwise(itertools.accumulate(_SECTOR_KIB, initial=0))
]
FLASH_BYTES = SECTORS[-1].stop
_ERASE_S = {16: 0.5, 64: 1.1, 128: 2.0}
_PROGRAM_S = 100e-6
_KEYS = (0x4567_0123, 0xCDEF_89AB)


class Cells:
    """The memory itself, which outlasts resets, and a power cut that is waiting to happen."""

    def __init__(self, memory: Any) -> None:
        self.bytes = np.frombuffer(memory, np.uint8)
        self.operations = 0
        self.erases = [0] * len(SECTORS)
        self.firmware_sectors: set[int] = set()
        self._cut_at = -1
        self._rng = np.random.default_rng(0)

    def upload(self, contents: dict[int, bytes]) -> None:
        """As an uploader does: erase the sectors that are written to, and no others."""
        for number, sector in enumerate(SECTORS):
            if any(
                at < sector.stop and at + len(part) > sector.start for at, part in contents.items()
            ):
                self.firmware_sectors.add(number)
                self.bytes[sector.start : sector.stop] = 0xFF
        for at, part in contents.items():
            self.bytes[at : at + len(part)] = np.frombuffer(part, np.uint8)

    def cut_power_at(self, operation: int | None, seed: int = 0) -> None:
        self._cut_at = -1 if operation is None else self.operations + operation
        self._rng = np.random.default_rng([seed, operation or 0])

    def change(self, at: int, wanted: np.ndarray) -> None:
        cells = self.bytes[at : at + len(wanted)]
        self.operations += 1
        if self.operations != self._cut_at:
            cells[:] = wanted
            return
        # Early cuts leave almost everything, and late ones almost nothing: those are the traps.
        progress = self._rng.choice([0, 0.002, 0.1, 0.5, 0.9, 0.998, 1])
        cells ^= (cells ^ wanted) & np.packbits(self._rng.random(8 * len(cells)) < progress)
        raise PowerLost


class Flash(Peripheral):
    TABLE = """
    ACR 0x00 LATENCY:0+3 PRFTEN:8 ICEN:9 DCEN:10 ICRST:11 DCRST:12
    KEYR 0x04 KEY:0+32
    SR 0x0C EOP:0 OPERR:1 WRPERR:4 PGAERR:5 PGPERR:6 PGSERR:7 BSY:16!
    CR 0x10=0x80000000 PG:0 SER:1 SNB:3+4 PSIZE:8+2 STRT:16 LOCK:31
    """

    def __init__(self, chip: "Chip") -> None:
        super().__init__(chip, "FLASH", 0x4002_3C00)
        self._keys_given = 0
        self._cache_is_stale = False

    def wrote_ACR(self, old: Any) -> None:
        acr = self.ACR
        self.require(
            not (acr.DCRST and old.DCEN) and not (acr.ICRST and old.ICEN),
            "a cache was reset while it was enabled",
        )
        self._cache_is_stale &= not acr.DCRST
        self.chip.rcc.check_limits()

    def wrote_KEYR(self, old: Any) -> None:
        self.require(
            self.CR.LOCK and self.KEYR.value == _KEYS[self._keys_given],
            "a wrong key sequence, which is a bus error and locks the flash until reset",
        )
        self._keys_given ^= 1
        self.CR.LOCK, self.KEYR.value = self._keys_given, 0

    def wrote_SR(self, old: Any) -> None:
        self.SR.value = 0  # whatever would set an error flag stops the run

    def wrote_CR(self, old: Any) -> None:
        cr = self.CR
        self.require(not old.LOCK or cr.value == old.value, "CR was written while it was locked")
        self.require(not (cr.PG and cr.SER), "PG and SER are both set")
        if cr.STRT:
            self.require(cr.SER and len(SECTORS) > cr.SNB, "STRT needs SER and a sector of 0 to 7")
            self.require(cr.PSIZE == 2, "an erase at 3 V is modelled only with PSIZE = x32")
            sector, cells = SECTORS[cr.SNB], self.chip.cells
            self.require(cr.SNB not in cells.firmware_sectors, "the firmware erased itself")
            cells.erases[cr.SNB] += 1
            cells.change(sector.start, np.full(len(sector), 0xFF, np.uint8))
            cr.STRT, self._cache_is_stale = 0, True
            self.chip.stall(_ERASE_S[len(sector) // 1024])

    def program(self, at: int, size: int, value: int) -> None:
        self.require(self.CR.PG and not self.CR.LOCK, "a write to flash with PG clear")
        self.require(size == 1 << self.CR.PSIZE, f"a write of {size} bytes does not match PSIZE")
        self.require(at % size == 0, "an unaligned write to flash")
        self.check_cache()
        wanted = np.frombuffer((value % 256**size).to_bytes(size, "little"), np.uint8)
        self.require(
            not (wanted & ~self.chip.cells.bytes[at : at + size]).any(),
            f"the write at offset {at:#x} needs a bit to go from 0 to 1, which takes an erase",
        )
        self.chip.cells.change(at, wanted)
        self.chip.stall(_PROGRAM_S)

    def check_cache(self) -> None:
        self.require(
            not (self._cache_is_stale and self.ACR.DCEN),
            "the data cache was not reset after an erase, and may still hold the old content",
        )

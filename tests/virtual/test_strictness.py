"""Each case is a short script of register accesses. Addresses and bits are the manual's."""

import struct
from pathlib import Path

import numpy as np
import pytest

from sideband import toolchain
from sideband.device.virtual import VirtualBoard
from sideband.errors import DeviceError

WRITE, SET, READ, AWAIT, DELAY, SLEEP, HALF, HASTY, FLOAT, PAIR, JUMP, RECURSE = range(12)
RCC, PWR, FLASH, GPIOA, GPIOB = 0x40023800, 0x40007000, 0x40023C00, 0x40020000, 0x40020400
TIM, ADC, USART, IWDG, OTG = 0x40000000, 0x40012000, 0x40004400, 0x40003000, 0x50000000
ADC_DMA, TX_DMA = 0x40026410, 0x400260A0
BUFFER, SECTOR_2 = 0x20010000, 0x08008000


def w(address, value):
    return [(WRITE, address, value)]


def on(address, bits):
    return [(SET, address, bits)]


def until(address, bits):
    return [(AWAIT, address, bits)]


def do(operation, address=0, value=0):
    return [(operation, address, value)]


def microseconds(count):
    return do(DELAY, value=24 * count)


def pll(m=25, n=192, q=4):
    return w(RCC + 4, m | n << 6 | 1 << 22 | q << 24) + on(RCC, 1 << 24) + until(RCC, 1 << 25)


ENABLES = w(RCC + 0x30, 0x600003) + w(RCC + 0x40, 0x10020001) + w(RCC + 0x44, 0x4100)
CRYSTAL = ENABLES + on(RCC, 1 << 16) + until(RCC, 1 << 17)
VOS, WAIT_STATES, SWITCH = w(PWR, 0xC000), w(FLASH, 3), w(RCC + 8, 0x1002)
CLOCKS = CRYSTAL + VOS + pll() + WAIT_STATES + SWITCH
UNLOCK = w(FLASH + 4, 0x45670123) + w(FLASH + 4, 0xCDEF89AB)
ERASE = w(FLASH + 0x10, 0x10212)
PROGRAM = w(FLASH + 0x10, 0x201)


def stream(base=ADC_DMA, control=0x2D00, peripheral=ADC + 0x4C, memory=BUFFER, count=30):
    setup = w(base + 4, count) + w(base + 8, peripheral) + w(base + 12, memory)
    return setup + w(base, control) + on(base, 1)


def sampling(pins=0xC, prescaler=1, scan=0x100, cr2=0x16000301, first=1, period=9599, **dma):
    analog = on(GPIOA, pins) + on(GPIOB, 0xF) + w(ADC + 0x304, prescaler << 16)
    sequence = w(ADC + 4, scan) + w(ADC + 0x2C, 2 << 20) + w(ADC + 0x34, first | 8 << 5 | 9 << 10)
    timer = w(TIM + 0x2C, period) + w(TIM + 4, 0x20) + w(TIM, 1)
    converter = w(ADC + 8, cr2) + microseconds(5)
    return CLOCKS + analog + sequence + stream(**dma) + converter + timer


def reference(enable=1 << 23, cycles=7, wait_us=20):
    setup = w(ADC + 0x304, 1 << 16 | enable) + w(ADC + 0xC, cycles << 21) + w(ADC + 0x34, 17)
    wait = microseconds(wait_us) if wait_us else []
    return CLOCKS + setup + w(ADC + 8, 1) + wait + on(ADC + 8, 1 << 30) + until(ADC, 2)


def sending(divider=52, function=7):
    port = on(GPIOA, 0x20) + w(GPIOA + 0x20, function << 8) + w(USART + 8, divider)
    port += w(USART + 0x14, 0x80) + w(USART + 0xC, 0x2008)
    return CLOCKS + port + stream(TX_DMA, 4 << 25 | 0x440, USART + 4)


OTG_CORE = CLOCKS + w(RCC + 0x34, 0x80) + w(OTG + 0xC, 1 << 30 | 6 << 10 | 0x40)
OTG_DEVICE = OTG_CORE + microseconds(25_100)


def usb(pins=0xAA000, speed=3, fifo=16 << 16 | 128):
    wiring = on(GPIOA, 0xA << 22) + w(GPIOA + 0x24, pins) + w(OTG + 0x800, speed)
    return OTG_DEVICE + wiring + w(OTG + 0x24, 128) + w(OTG + 0x28, fifo) + w(OTG + 0x38, 0x210000)


def usb_send(size=1 << 19 | 8):
    return OTG_DEVICE + w(OTG + 0x28, 16 << 16) + w(OTG + 0x910, size) + on(OTG + 0x900, 0x84 << 24)


BOOTLOADER = do(JUMP, 0x1FFF0101, 0x20003000)
REMAP = ENABLES + w(0x40013800, 1)
TICK = w(0xE000E014, 999) + w(0xE000E010, 7)

VIOLATIONS = {
    "unaligned multi-word": do(PAIR, BUFFER + 2),
    "before CPACR": do(FLOAT),
    "read of 0x00000000": do(READ, 0),
    "write to 0x20020000": w(0x20020000, 1),
    "jump": do(JUMP, BUFFER + 1, 0x20001000),
    "cannot run": do(JUMP, 0x08010000, 0x20001000),
    "stack overflowed": do(RECURSE),
    "register 0x40005400 is not modelled": do(READ, 0x40005400),
    "16-bit access": do(HALF, RCC + 0x30),
    "bits 0x80 of CFGR are reserved or not modelled": w(RCC + 8, 0x80),
    "GPIOA: MODER was accessed with the clock off": do(READ, GPIOA),
    "straight after its clock": do(HASTY, RCC + 0x30, 1),
    "HSEBYP must be 0": w(RCC, 0x50081),
    "HSEBYP was changed": CRYSTAL + on(RCC, 1 << 18),
    "runs on is off": w(RCC, 0x80),
    "input is 3.125 MHz": CRYSTAL + pll(m=8),
    "VCO runs at 60 MHz": CRYSTAL + pll(n=60),
    "PLLQ must be 2": CRYSTAL + pll(q=1),
    "PLLCFGR was written with the PLL on": CRYSTAL + pll() + pll(),
    "VOS was changed": CRYSTAL + pll() + VOS,
    "too fast for VOS 2": CRYSTAL + pll() + WAIT_STATES + SWITCH,
    "needs 3 wait states": CLOCKS + w(FLASH, 2),
    "APB1 runs at 96": CLOCKS + w(RCC + 8, 2),
    "floats without the pull-up": ENABLES + do(READ, GPIOA + 0x10),
    "TRCENA": w(0xE0001000, 1),
    "without its key": w(0xE000ED0C, 4),
    "reload value of 0": w(0xE000E010, 7),
    "IRQ 18. has no handler": sampling(scan=1 << 26 | 0x100, control=0x2C00)
    + w(0xE000E100, 1 << 18),
    "never clears its cause": sampling(control=0x2D10) + w(0xE000E104, 1 << 24),
    "0x1234 is not a key": w(IWDG, 0x1234),
    "without the key 0x5555": w(IWDG + 4, 4),
    "during its last update": w(IWDG, 0x5555) + w(IWDG + 4, 4) * 2,
    "wrong key sequence": w(FLASH + 4, 0xCDEF89AB),
    "while it was locked": PROGRAM,
    "PG clear": w(SECTOR_2, 0),
    "does not match PSIZE": UNLOCK + PROGRAM + do(HALF, SECTOR_2),
    "takes an erase": UNLOCK + ERASE + PROGRAM + w(SECTOR_2, 1) + w(SECTOR_2, 2),
    "erased itself": UNLOCK + w(FLASH + 0x10, 0x10222),
    "cache was not reset": w(FLASH, 0x400) + UNLOCK + ERASE,
    "reset while it was enabled": w(FLASH, 0x400) + w(FLASH, 0x1400),
    "CNT is past ARR": ENABLES + w(TIM + 0x24, 100) + w(TIM + 0x2C, 99) + w(TIM, 1),
    "PA1 is not in analog mode": sampling(pins=0),
    "48 MHz, over 36": sampling(prescaler=0),
    "SCAN is clear": sampling(scan=0),
    "trigger 8 on edge 1 never comes": sampling(cr2=0x18000301),
    "without DDS": sampling(cr2=0x16000101),
    "wired to channel 2": sampling(first=2),
    "longer than the timer's period": sampling(period=99),
    "within 3 us of ADON": reference(wait_us=0),
    "before TSVREFE": reference(enable=0),
    "10 us of sampling": reference(cycles=3),
    "request on channel 1": sampling(control=1 << 25 | 0x2D00),
    "point at ADC1's DR": sampling(peripheral=ADC),
    "wrong direction": sampling(control=0x2D40),
    "2-byte items": sampling(control=0x500),
    "step through memory": sampling(control=0x2900),
    "0x20010001 that is unaligned": sampling(memory=BUFFER + 1),
    "0x2001ffe0 that is unaligned or outside RAM": sampling(memory=0x2001FFE0),
    "NDTR = 0": sampling(count=0),
    "using S0M0AR": sampling() + w(ADC_DMA + 12, BUFFER),
    "set up while it was running": sampling() + on(ADC_DMA, 1 << 16),
    "started with flags set": sampling() + w(ADC_DMA, 0x2D00) + on(ADC_DMA, 1),
    "461538 baud": sending(divider=104),
    "PA2 is not set": sending(function=1),
    "without its own stack": REMAP + do(JUMP, 0x1FFF0101, 0x20001000),
    "without system memory": BOOTLOADER,
    "with interrupts set up": REMAP + TICK + BOOTLOADER,
    "with the PLL on": CLOCKS + REMAP + BOOTLOADER,
    "with the watchdog running": REMAP + w(IWDG, 0xCCCC) + BOOTLOADER,
    "within 25 ms of FDMOD": OTG_CORE + w(OTG + 0x800, 3),
    "without the 48 MHz clock": w(RCC + 0x34, 0x80) + w(OTG + 0x10, 1),
    "clock is not 48 MHz": [
        (kind, address, value + (1 << 24) * (address == RCC + 4)) for kind, address, value in usb()
    ],
    "PA11 and PA12": usb(pins=0),
    "not full speed": usb(speed=0),
    "FIFOs overlap": usb(fifo=16 << 16 | 120),
    "FIFOs pass 320 words": usb(fifo=200 << 16 | 128),
    "STUPCNT at 0": usb(),
    "unanswered for 50 ms": usb() + w(OTG + 0xB10, 3 << 29),
    "popped while empty": OTG_DEVICE + do(READ, OTG + 0x20),
    "past a packet's end": OTG_DEVICE + do(READ, OTG + 0x1000),
    "2 packets for 8 bytes": usb_send(size=2 << 19 | 8),
    "other than its next word": usb_send() + w(OTG + 0x1000, 0) * 3,
    "between the words of a packet": usb_send() + w(OTG + 0x1000, 0) + do(READ, OTG + 0x14),
    "more than its FIFO holds": usb_send(size=2 << 19 | 68) + w(OTG + 0x1000, 0) * 17,
    "resized during a transfer": usb_send() + w(OTG + 0x910, 0),
    "flushed while enabled": usb_send() + w(OTG + 0x10, 0x20),
    "enabled and NAK for EPDIS": usb_send() + on(OTG + 0x900, 1 << 30),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("script")
    elf, flash = folder / "script.elf", folder / "flash.bin"
    layout = Path(__file__).with_name("script.ld")
    source = Path(__file__).with_name("script.c")
    toolchain.zig_cc(
        [*toolchain.CHIP_FLAGS, "-O2", source, f"-T{layout}", "-Wl,-e,start", "-o", elf]
    )
    ramp = np.arange(3000).reshape(-1, 3)
    board = VirtualBoard(elf, "blackpill_f411ce", flash_file=flash)

    def run_script(script):
        with flash.open("r+b") as file:
            file.seek(0x4000)
            file.write(
                b"".join(struct.pack("<3I", *step) for step in script).ljust(0x8000, b"\xff")
            )
        board.power_on()
        board.advance(0.2)
        return board

    run_script([]).set_feed(ramp)
    yield run_script
    board.close()


def results(board, count):
    return np.frombuffer(board.read("results", 4 * count), "<u4").tolist()


@pytest.mark.parametrize("message", VIOLATIONS)
def test_the_run_stops_with_the_reason(run, message):
    with pytest.raises(DeviceError, match=f"the virtual board stopped at .*{message}"):
        run(VIOLATIONS[message])


def test_a_right_script_samples_the_three_channels_in_order(run):
    board = run(sampling(control=0x2C00) + until(ADC, 0x20) + do(READ, ADC_DMA + 4))
    counts = np.frombuffer(board.read(BUFFER, 60), "<u2")
    assert counts[0] % 3 == 0
    assert set(np.diff(counts) % 3000) == {1}
    assert results(board, 1) == [0]


def test_a_dma_stream_that_ends_in_mid_scan_overruns_the_adc(run):
    script = sampling(control=0x2C00, count=4) + microseconds(190) + do(READ, ADC)
    before, after = results(run(script + microseconds(20) + do(READ, ADC)), 2)
    assert (before & 0x20, after & 0x20) == (0, 0x20)


def test_the_reference_reads_1_21_volts(run):
    assert results(run(reference() + do(READ, ADC + 0x4C)), 1) == [round(4095 * 1.21 / 3.3)]


def test_the_cycle_counter_follows_the_cost_table(run):
    start = w(0xE000EDFC, 1 << 24) + w(0xE0001000, 1) + do(READ, 0xE0001004)
    spans = [
        np.diff(results(run(start + do(DELAY, value=turns) + do(READ, 0xE0001004)), 2))
        for turns in (1, 1001)
    ]
    assert spans[1] - spans[0] == 4000


def test_systick_keeps_time_whether_the_core_sleeps_or_spins(run):
    tick = CLOCKS + w(0xE000E014, 95_999) + w(0xE000E010, 7)
    board = run(tick + microseconds(50_500) + w(0xE000E010, 0))
    assert board.read("interrupts", 4) == struct.pack("<I", 50)
    assert run(tick).read("interrupts", 4)[0] in (199, 200)  # the time is up at the 200th


def test_time_passes_in_steps_shorter_than_a_cycle(run):
    board = run(
        CLOCKS + w(0xE000E014, 0xFFFFFF) + w(0xE000E010, 7) + do(SLEEP) + microseconds(1_000_000)
    )
    before = board.snapshot().seconds
    for _ in range(50):
        board.advance(np.spacing(before))
    assert board.snapshot().seconds > before + 50 / 96e6


def test_an_erase_stalls_the_core_and_sets_only_its_sector(run):
    board = run([])
    before = board.snapshot()
    run(UNLOCK + PROGRAM + w(SECTOR_2, 0) + w(SECTOR_2 + 0x4000, 7) + ERASE)
    assert board.read(SECTOR_2, 4) + board.read(SECTOR_2 + 0x4000, 4) == b"\xff" * 4 + b"\7\0\0\0"
    assert board.snapshot().seconds - before.seconds == pytest.approx(0.7, abs=0.005)


def test_a_power_cut_leaves_a_word_partly_written(run):
    words = set()
    for seed in range(20):
        board = run([])
        board.cut_power_at(2, seed)
        run(UNLOCK + PROGRAM + w(SECTOR_2, 1) + w(SECTOR_2 + 4, 0xFF) + w(SECTOR_2 + 8, 3))
        first, cut, last = struct.unpack("<3I", board.read(SECTOR_2, 12))
        assert (board.snapshot().mode, first, cut & 0xFF, last) == ("off", 1, 0xFF, 0xFFFFFFFF)
        words.add(cut)
    assert words > {0xFF, 0xFFFFFFFF}


def test_the_watchdog_bites_at_its_fastest_clock_and_says_so(run):
    board = run(do(READ, RCC + 0x74) + on(RCC + 0x74, 1 << 24) + w(IWDG, 0xCCCC))
    assert results(board, 1) == [0x0E000000]
    board.advance(4 * 4096 / 47_000 - 0.201)
    assert results(board, 1) == [0x0E000000]
    board.advance(0.002)
    assert results(board, 1) == [0x24000000]

"""The firmware's USB driver. Every start is also an enumeration, which the host model checks."""

import socket
import struct
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

from sideband import toolchain
from sideband.device import ports, protocol, sources
from sideband.device.boards import BOARDS
from sideband.device.client import Board
from sideband.device.virtual import VirtualBoard
from sideband.errors import DeviceError

BOARD = "blackpill_f411ce"
RAMP = (np.arange(90_000) % 4093).reshape(-1, 3)


@pytest.fixture(scope="module")
def echo_board(tmp_path_factory, probe):
    folder = tmp_path_factory.mktemp("echo")
    for name, text in sources.image_code(BOARDS[BOARD], probe).generated.items():
        (folder / name).write_text(text)
    firmware = toolchain.FIRMWARE
    files = [*firmware.glob("board/*.c"), Path(__file__).with_name("echo.c")]
    flags = [f"-I{path}" for path in (folder, firmware / "board", firmware / "dsp")]
    flags += [f"-T{firmware / 'board' / 'stm32f411.ld'}", "-Wl,-e,startup_reset,--gc-sections"]
    toolchain.zig_cc([*toolchain.CHIP_FLAGS, "-O2", *flags, *files, "-o", folder / "echo.elf"])
    with VirtualBoard(folder / "echo.elf", BOARD) as virtual:
        yield virtual


@pytest.fixture
def echo(echo_board):
    echo_board.power_on()
    echo_board.usb.set_reading(True)
    return echo_board


@pytest.fixture(scope="module")
def real_board(image):
    with VirtualBoard(image(BOARD), BOARD) as virtual:
        yield virtual


@pytest.fixture
def virtual(real_board):
    real_board.usb.plug()
    real_board.power_on()
    real_board.set_feed(RAMP)
    return real_board


def connect(virtual):
    port = socket.create_connection(("127.0.0.1", urlsplit(virtual.url).port), timeout=30)
    with port:
        return port.makefile("rwb")


def write(port, length):
    data = np.random.default_rng(length).bytes(length)
    port.write(struct.pack("<H", length) + data)
    port.flush()
    return data


def echoes(port, length=100):
    return write(port, length) == port.read(length)


def string(virtual, index):
    return virtual.usb.request(0x80, 6, 0x300 | index, 0x409, 255)[2:].decode("utf-16-le")


def test_every_length_gets_through_and_whole_packets_end_with_an_empty_one(echo):
    lengths = [*range(1, 6), *(n + step for n in range(64, 1100, 64) for step in (-2, -1, 0, 1))]
    with connect(echo) as port:
        assert [length for length in lengths if not echoes(port, length)] == []


def test_nothing_is_lost_while_the_host_does_not_read(echo):
    echo.usb.set_reading(False)
    with connect(echo) as port:
        sent = b"".join(write(port, length) for length in (700, 2000, 64, 3000))
        echo.advance(20)
        echo.usb.set_reading(True)
        assert port.read(len(sent)) == sent
    assert echo.snapshot().mode == "running"


@pytest.mark.parametrize("unplugged_s", [0, 1])
def test_a_bus_reset_in_mid_send_drops_it_and_starts_afresh(echo, unplugged_s):
    with connect(echo) as port:
        assert echoes(port, 10)  # which leaves both data toggles at 1
        echo.usb.set_reading(False)
        write(port, 900)
        echo.advance(0.1)
        if unplugged_s:
            echo.usb.unplug()
            echo.advance(unplugged_s)
        echo.usb.plug()
        echo.usb.set_reading(True)
        assert port.read(1) == b""
    with connect(echo) as port:
        assert echoes(port)


@pytest.mark.parametrize("endpoint", [0x01, 0x81, 0x82])
def test_a_halt_shows_in_the_status_and_ending_it_resets_the_toggle(echo, endpoint):
    with connect(echo) as port:
        assert echoes(port, 10)
        for request, status in ((3, b"\1\0"), (1, b"\0\0")):
            assert echo.usb.request(0x02, request, 0, endpoint) == b""
            assert echo.usb.request(0x82, 0, 0, endpoint, 2) == status
        assert echoes(port)


def test_it_can_be_unconfigured_and_configured_again(echo):
    with connect(echo) as port:
        assert echoes(port, 10)
        for value in (0, 1, 1):
            assert echo.usb.request(0x00, 9, value) == b""
            assert echo.usb.request(0x80, 8, length=1) == bytes([value])
        assert echoes(port)


def test_a_descriptor_is_cut_to_the_length_asked_for(echo):
    whole = echo.usb.request(0x80, 6, 0x200, length=1000)
    for length in (1, 9, 63, 64, 65, 67):
        assert echo.usb.request(0x80, 6, 0x200, length=length) == whole[:length]


def test_the_line_coding_reads_back(echo):
    coding = struct.pack("<IBBB", 9600, 2, 1, 7)
    assert echo.usb.request(0x21, 0x20, data=coding) == b""
    assert echo.usb.request(0xA1, 0x21, length=7) == coding


@pytest.mark.parametrize(
    "request_fields",
    [
        (0x80, 6, 0x3EE, 0, 18),  # the string that Windows looks for
        (0x80, 6, 0xF00, 0, 5),  # BOS
        (0x80, 6, 0x201, 0, 9),  # a second configuration
        (0x00, 9, 2),
        (0x00, 5, 128),
        (0x00, 3, 1),  # remote wake-up
        (0x82, 0, 0, 0x83, 2),
        (0x81, 10, 0, 2, 1),
        (0x21, 0x20, 0, 0, 0, bytes(100)),
        (0x40, 1, 0, 0, 0, b"vendor"),
    ],
)
def test_an_unsupported_request_stalls_and_the_next_one_works(echo, request_fields):
    assert echo.usb.request(*request_fields) is None
    assert echo.usb.request(0x80, 0, length=2) == b"\0\0"


def test_a_request_that_the_host_abandons_leaves_no_trace(echo):
    coding = echo.usb.request(0xA1, 0x21, length=7)
    echo.usb.request(0x80, 6, 0x200, length=255, abandon=True)
    echo.usb.request(0x21, 0x20, data=bytes(7), abandon=True)
    assert echo.usb.request(0xA1, 0x21, length=7) == coding


def test_random_requests_do_not_break_the_port(echo):
    rng = np.random.default_rng(0)
    for _ in range(300):
        kind = int(rng.choice([0x00, 0x01, 0x02, 0x21, 0x40]) | rng.choice([0, 0x80]))
        number = int(rng.choice([*range(13), 0x20, 0x21, 0x22, 0x23]))
        value, index = (int(rng.choice([0, 1, 2, 0x81, 0x100, 0x303, 0xFFFF])) for _ in range(2))
        length = int(rng.choice([0, 1, 7, 64, 200]))
        stage = {"length": length} if kind & 0x80 else {"data": rng.bytes(length)}
        echo.usb.request(kind, number, value, index, **stage)
    echo.usb.request(0x00, 9, 1)
    with connect(echo) as port:
        assert echoes(port)


def test_the_host_tool_would_find_it_and_know_it_by_its_unique_id(virtual):
    device = virtual.usb.request(0x80, 6, 0x100, length=18)
    assert struct.unpack_from("<2H", device, 8) == (ports.ST_VENDOR_ID, ports.NATIVE_PRODUCT_ID)
    assert ports.NATIVE_PRODUCT in string(virtual, device[15])
    with Board(virtual.url) as board:
        assert string(virtual, device[16]) == board.identity.serial_number


def test_unplugged_in_mid_stream_it_goes_back_to_its_motor(virtual):
    with Board(virtual.url) as board:
        boot, stream = board.health().boot, board.stream()
        next(stream)
        virtual.usb.unplug()
        with pytest.raises(DeviceError, match="has gone"):
            next(stream)
    virtual.advance(15)
    virtual.usb.plug()
    with Board(virtual.url) as board:
        health = board.health()
    assert (health.boot, health.mode.name) == (boot, "WATCH")
    assert health.windows > 5


def test_it_leaves_the_bus_for_the_rom_bootloader(virtual):
    with Board(virtual.url) as board:
        board.reboot(into_bootloader=True)
        virtual.advance(0.5)
        assert virtual.snapshot().mode == "bootloader"
        with pytest.raises(DeviceError, match="has gone"):
            board.health()


def test_without_its_crystal_it_is_reached_by_the_uart_alone(image):
    with VirtualBoard(image(BOARD), BOARD, crystal=False) as virtual:
        with pytest.raises(DeviceError, match="not on the USB bus"):
            string(virtual, 3)
        assert virtual.snapshot().mode == "running"
    virtual = VirtualBoard(image(BOARD), BOARD, crystal=False, link="uart")
    with virtual, Board(virtual.url) as board:
        assert not board.health().crystal


def test_it_goes_on_measuring_while_the_host_does_not_read(virtual):
    with Board(virtual.url) as board:
        before = board.health()
        virtual.usb.set_reading(False)
        board.link.send(protocol.Identify())
        virtual.advance(10)
        virtual.usb.set_reading(True)
        after = board.health()
    assert (after.boot, after.overruns) == (before.boot, 0)
    assert after.windows - before.windows >= 10 / 0.2

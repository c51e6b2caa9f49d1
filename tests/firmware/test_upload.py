"""Finding boards and flashing them, with stand-ins for the USB bus and the uploaders."""

import json
from types import SimpleNamespace

import pytest

from probe_analysis import Probe
from sideband.device import flash, ports, upload
from sideband.device.build import build_image
from sideband.device.virtual import VirtualBoard
from sideband.errors import DeviceError, InputError


def usb(device, pid, product=None, serial="0670FF", vid=0x0483):
    return SimpleNamespace(device=device, vid=vid, pid=pid, product=product, serial_number=serial)


STLINK = usb("COM3", 0x374B, "STM32 STLink")
NATIVE = usb("COM4", 0x5740, "Sideband motor monitor")


class Bench:
    """A PC with no real port and no real uploader."""

    def __init__(self):
        self.attached, self.installed = [], {"st-flash", "st-info", "openocd", "dfu-util"}
        self.probes, self.in_bootloader, self.answer = 1, lambda: False, (True, "")
        self.writes = []

    def run(self, program, *arguments, folder=None):
        if program == "st-info":
            return True, f"Found {self.probes} stlink programmers"
        if arguments == ("--list",):
            return True, "Found DFU: [0483:df11]" * self.in_bootloader()
        self.files = {file.name: file.read_bytes() for file in folder.iterdir()}
        self.writes.append(" ".join([program, *arguments]))
        return self.answer


@pytest.fixture
def bench(monkeypatch):
    bench = Bench()
    monkeypatch.setattr(ports.list_ports, "comports", lambda: bench.attached)
    monkeypatch.setattr(upload, "shutil", SimpleNamespace(which=bench.installed.__contains__))
    monkeypatch.setattr(upload, "_run", bench.run)
    return bench


def image(board_id="nucleo_f411re"):
    return build_image(board_id, Probe())


def test_only_boards_are_found_and_two_are_never_guessed_between(bench):
    bench.attached = [usb("COM1", None, vid=None), usb("COM2", 0x5740, "A flight controller")]
    with pytest.raises(DeviceError, match="no board is attached"):
        ports.only_port()
    bench.attached.append(NATIVE)
    assert ports.only_port() == "COM4"
    bench.attached.append(STLINK)
    for action in (ports.only_port, lambda: upload.upload(image())):
        with pytest.raises(DeviceError, match=r"2 boards are attached \(COM3, COM4\)"):
            action()


def test_st_flash_writes_two_parts_through_the_probe_of_the_port(bench):
    bench.attached = [usb("COM9", 0x374B, serial="OTHER"), STLINK]
    assert upload.upload(image(), "COM3") == "st-flash"
    assert bench.writes == [
        "st-flash --serial 0670FF --reset write 0x08010000.bin 0x8010000",
        "st-flash --serial 0670FF --reset write 0x08000000.bin 0x8000000",
    ]
    assert bench.files == {f"{at:#010x}.bin": part for at, part in image().parts.items()}


def test_openocd_stands_in_and_no_uploader_is_named(bench):
    bench.installed.remove("st-flash")
    assert upload.upload(image()) == "openocd"
    assert bench.writes[0].endswith(
        "program 0x08010000.bin verify 0x8010000; program 0x08000000.bin verify 0x8000000; "
        "reset run; shutdown"
    )
    bench.installed.remove("openocd")
    with pytest.raises(DeviceError, match=r"install st-flash \(.*stlink-tools\) or openocd"):
        upload.upload(image())


def test_what_could_reach_the_wrong_board_is_refused(bench):
    bench.probes = 2
    with pytest.raises(DeviceError, match="2 ST-Links"):
        upload.upload(image())
    with pytest.raises(InputError, match="dfu-util cannot flash nucleo_f411re"):
        upload.upload(image(), uploader="dfu")
    bench.attached = [NATIVE]
    with pytest.raises(DeviceError, match="not the port of an ST-Link"):
        upload.upload(image())
    bench.in_bootloader = lambda: True
    with pytest.raises(DeviceError, match="unplug one"):
        upload.upload(image("blackpill_f411ce"))
    assert not bench.writes


def test_an_uploader_that_fails_is_quoted_and_goes_no_further(bench):
    bench.answer = False, "Couldn't find any ST-Link devices"
    with pytest.raises(DeviceError, match=r"(?s)st-flash could not flash.*any ST-Link devices"):
        upload.upload(image())
    assert len(bench.writes) == 1


def test_a_blank_board_is_told_how_to_enter_its_bootloader(bench):
    with pytest.raises(DeviceError, match="hold BOOT0"):
        upload.upload(image("blackpill_f411ce"))


def test_a_running_board_is_rebooted_into_its_bootloader(bench):
    pill = image("blackpill_f411ce")
    with VirtualBoard(pill.elf, pill.board) as virtual:

        def in_bootloader():
            virtual.advance(0.2)
            return virtual.snapshot().mode == "bootloader"

        bench.attached, bench.in_bootloader = [usb(virtual.url, 0x5740)], in_bootloader
        with pytest.raises(InputError, match="give --board blackpill_f411ce"):
            upload.upload(image("disco_f411ve"))
        assert upload.upload(pill) == "dfu-util"
    assert bench.writes == [
        "dfu-util -d 0483:df11 -a 0 -s 0x8010000 -D 0x08010000.bin",
        "dfu-util -d 0483:df11 -a 0 -s 0x8000000:leave -D 0x08000000.bin",
    ]


def test_flash_checks_what_the_board_holds_afterwards(bench, sideband):
    with VirtualBoard(image().elf) as virtual:
        bench.attached = [usb(virtual.url, 0x374B)]
        with pytest.raises(DeviceError, match="still holds 'probe'"):
            flash.flash(board="nucleo_f411re")
    with VirtualBoard(build_image("nucleo_f411re").elf) as virtual:
        bench.attached = [usb(virtual.url, 0x374B)]
        result = json.loads(sideband("flash", "--board", "nucleo_f411re", "--json").stdout)
    assert (result["confirmed"], result["uploader"], result["simulated"]) == (
        True,
        "st-flash",
        False,
    )


def test_a_discovery_is_not_asked_through_its_unwired_st_link_port(bench):
    bench.attached = [STLINK]
    done = flash.flash(board="disco_f411ve")
    assert (done.uploader, done.identity, len(bench.writes)) == ("st-flash", None, 2)


def test_flash_names_a_model_that_is_not_there(bench, sideband, tmp_path):
    result = sideband("flash", tmp_path / "pump", "--board", "nucleo_f411re")
    assert result.exit_code == 2 and "pump" in result.stderr
    assert not bench.writes

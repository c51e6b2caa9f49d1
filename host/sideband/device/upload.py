"""Writes an image with the system's uploader, as two parts that leave the settings alone."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from sideband.device import protocol
from sideband.device.boards import BoardType, board_type
from sideband.device.client import Board
from sideband.device.image import BOOT_ADDRESS, Image
from sideband.device.link import Link
from sideband.device.ports import FoundBoard, find_boards, only_port
from sideband.errors import DeviceError, InputError

BOOTLOADER_WAIT_S = 10.0
_UPLOAD_TIMEOUT_S = 300
_DFU_ID = "0483:df11"
_PACKAGES = {"st-flash": "stlink-tools", "openocd": "openocd", "dfu-util": "dfu-util"}
_PLATFORMIO_NAMES = {"stlink": "st-flash", "dfu": "dfu-util"}


def upload(image: Image, port: str | None = None, uploader: str | None = None) -> str:
    """Flash the board on `port`, or the only one attached. Returns the uploader's name."""
    board = board_type(image.board)
    target = find_target(port)
    uploader = choose_uploader(board, target, uploader)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {address: f"{address:#010x}.bin" for address in image.parts}
        for address, file in files.items():
            (folder / file).write_bytes(image.parts[address])
        if uploader == "dfu-util":
            _enter_bootloader(board, target)
            _write_by_dfu(folder, files)
        else:
            _write_by_stlink(uploader, folder, files, target)
    return uploader


def find_target(port: str | None) -> FoundBoard | None:
    """None when no port is attached: a blank board has none."""
    found = find_boards()
    if port is None and not found:
        return None
    port = port or only_port()
    same = (board for board in found if os.path.realpath(board.port) == os.path.realpath(port))
    return next(same, FoundBoard(port, None))


def choose_uploader(board: BoardType, target: FoundBoard | None, wanted: str | None) -> str:
    usable = list(board.uploaders)
    if wanted:
        wanted = _PLATFORMIO_NAMES.get(wanted, wanted)
        if wanted not in usable:
            raise InputError(f"{wanted} cannot flash {board.id}: use {' or '.join(usable)}")
        usable = [wanted]
    elif target:
        # The port decides: any other way might lead to another board.
        usable = [name for name in usable if (name != "dfu-util") == target.is_stlink]
        if not usable:
            raise DeviceError(
                f"{target.port} is not the port of an ST-Link, which {board.id} is flashed by: "
                "check --board and --port"
            )
    for name in usable:
        if shutil.which(name):
            return name
    choices = " or ".join(f"{name} (Debian's package {_PACKAGES[name]})" for name in usable)
    raise DeviceError(f"no uploader for {board.id} is on the PATH: install {choices}")


def _run(program: str, *arguments: str, folder: Path | None = None) -> tuple[bool, str]:
    try:
        run = subprocess.run(
            [shutil.which(program) or program, *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=_UPLOAD_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        return False, f"it had not finished after {_UPLOAD_TIMEOUT_S} s"
    return run.returncode == 0, run.stdout


def _failure(program: str, output: str) -> DeviceError:
    last_lines = "\n".join(output.strip().splitlines()[-8:])
    return DeviceError(
        f"{program} could not flash the board: check its cable and power, and that this user may "
        f"open the USB device. It said:\n{last_lines}"
    )


def _write_by_stlink(
    program: str, folder: Path, files: dict[int, str], target: FoundBoard | None
) -> None:
    serial = target.usb_serial if target and target.is_stlink else None
    if serial and not serial.isalnum():
        raise DeviceError(f"the ST-Link's serial number {serial!r} is garbled: update its firmware")
    # Both programs would take the first probe that they find.
    if not serial and shutil.which("st-info"):
        count = re.search(r"Found (\d+) stlink", _run("st-info", "--probe")[1])
        if count and int(count[1]) > 1:
            raise DeviceError(f"{count[1]} ST-Links are attached: unplug all but one")
    if program == "st-flash":
        options = ["--serial", serial] if serial else []
        runs = [[*options, "--reset", "write", file, f"{at:#x}"] for at, file in files.items()]
    else:
        script = [f"adapter serial {serial}"] if serial else []
        script += [f"program {file} verify {at:#x}" for at, file in files.items()]
        configuration = ["-f", "interface/stlink.cfg", "-f", "target/stm32f4x.cfg"]
        runs = [[*configuration, "-c", "; ".join([*script, "reset run", "shutdown"])]]
    for arguments in runs:
        done, output = _run(program, *arguments, folder=folder)
        if not done:
            raise _failure(program, output)


def _write_by_dfu(folder: Path, files: dict[int, str]) -> None:
    for address, file in files.items():
        # Leaving starts the image at that address, which is the last part's.
        leave = ":leave" if address == BOOT_ADDRESS else ""
        arguments = ["-d", _DFU_ID, "-a", "0", "-s", f"{address:#x}{leave}", "-D", file]
        done, output = _run("dfu-util", *arguments, folder=folder)
        # A chip that has left does not answer dfu-util's last question, which it calls an error.
        if not done and not (leave and "File downloaded successfully" in output):
            raise _failure("dfu-util", output)


def _in_bootloader() -> bool:
    return f"[{_DFU_ID}]" in _run("dfu-util", "--list")[1]


def _enter_bootloader(board: BoardType, target: FoundBoard | None) -> None:
    if target:
        if _in_bootloader():
            raise DeviceError(
                f"a board is waiting in its bootloader, and another is on {target.port}: unplug one"
            )
        _check_type(board, target)
        with closing(Link(target.port)) as link, suppress(DeviceError):
            # Firmware of any version obeys this, though its answer may not be understood.
            next(link.replies(protocol.Reboot(into_bootloader=True)))
    deadline = time.monotonic() + (BOOTLOADER_WAIT_S if target else 0)
    while not _in_bootloader():
        if time.monotonic() >= deadline:
            raise DeviceError(
                "no board is in its USB bootloader: plug in the board's own USB port, hold BOOT0 "
                "high, press reset, and try again"
            )
        time.sleep(0.2)


def _check_type(board: BoardType, target: FoundBoard) -> None:
    """Native USB works only with the right crystal, so such a board knows what it is."""
    if not target.native:
        return
    try:
        with Board(target.port) as running:
            actual = running.identity.board
    except DeviceError:
        return  # firmware that does not answer is a reason to flash
    if actual != board.id:
        raise InputError(f"the board on {target.port} is a {actual}: give --board {actual}")

"""`--port virtual`: an emulated board that remembers its model and settings, as a real one does."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sideband.analysis import Analysis
from sideband.device.boards import DEFAULT_BOARD, board_type
from sideband.device.build import build_image
from sideband.device.client import Board
from sideband.device.connect import SIMULATED, VIRTUAL
from sideband.device.protocol import BaselineState, GetBaseline
from sideband.device.virtual import VirtualBoard
from sideband.device.virtual.feeds import Feed
from sideband.device.virtual.process import EmulatorProcess
from sideband.errors import DeviceError, InputError
from sideband.folders import state_folder
from sideband.recordings import Recording, read_recording
from sideband.sampling import Calibration
from sideband.simulator import Scenario, Sensor, random_scenario

if TYPE_CHECKING:
    from sideband.model import Model


def _home(board_id: str) -> Path:
    return state_folder() / "virtual" / board_type(board_id).id


def flash_virtual(board_id: str, model: "Model | None") -> None:
    """From now on the virtual board holds this model, or else the diagnosis rules."""
    shutil.rmtree(_home(board_id) / "model", ignore_errors=True)
    if model is not None:
        model.save(_home(board_id) / "model" / model.name)


def _flashed(board_id: str) -> Analysis | None:
    for folder in _home(board_id).glob("model/*"):
        from sideband.model import load_model

        return load_model(folder)
    return None


def open_feed(feed: "str | Path | Feed", **reading: Any) -> Feed:
    """A file, or `simulated:CLASS[:SEED]`. With neither, a simulated healthy motor."""
    if feed is None:
        feed = f"{SIMULATED}healthy"
    if isinstance(feed, str) and feed.startswith(SIMULATED):
        label, _, seed = feed.removeprefix(SIMULATED).partition(":")
        if seed and not seed.isdecimal():
            raise InputError(f"the seed in {feed} must be a whole number")
        return random_scenario(int(seed or 0), label, severity="moderate")
    return read_recording(feed, **reading) if isinstance(feed, str | Path) else feed


def _sensor_for(calibration: Calibration) -> Sensor:
    """The sensor that a board was configured for: the default, behind a current transformer."""
    ratio = abs(calibration.amps_per_count[0]) / Calibration.preset().amps_per_count[0]
    return replace(Sensor().behind_transformer(ratio), calibration=calibration)


def _has_learned(board: Board) -> bool:
    return board.ask_paged(GetBaseline())[0].state == BaselineState.LEARNED


def _suited_to(feed: Feed, board: Board) -> dict[str, Any]:
    """The settings that last as long as the feed: one sensor, or a simulated motor's nameplate."""
    settings = board.settings()
    if isinstance(feed, Recording) and len(feed.samples) < settings.channels:
        return {"channels": 1}
    if isinstance(feed, Scenario) and not settings.nameplate.given and not _has_learned(board):
        return {"nameplate": feed.nameplate}
    return {}


@contextmanager
def _lent(board: Board, lent: dict[str, Any]) -> Iterator[None]:
    """Change settings for a while. They stay if a baseline was learned with them."""
    own = board.settings()
    try:
        if lent:
            board.save_settings(replace(own, **lent))
        yield
    finally:
        with suppress(DeviceError):  # the emulator will say why it stopped
            if lent and not _has_learned(board):
                now = board.settings()
                back = {key: getattr(own, key) for key in lent if getattr(now, key) == lent[key]}
                board.save_settings(replace(now, **back))


def _memory(board: Board) -> object:
    """What a command may have changed on purpose."""
    return board.settings(), board.ask_paged(GetBaseline())[1]


@dataclass
class _Flash:
    file: Path
    changed: bool | None = None  # None unless the board was left in order


@contextmanager
def _own_flash(kept: Path | None) -> Iterator[_Flash]:
    """Commands may run side by side, so each has its own copy of the flash."""

    def read() -> bytes:
        return kept.read_bytes() if kept and kept.exists() else b""

    with tempfile.TemporaryDirectory() as scratch:
        flash = _Flash(Path(scratch, "flash.bin"))
        flash.file.write_bytes(copied := read())
        try:
            yield flash
        finally:
            # One that only looked, as a monitor does, must not undo what another saved meanwhile.
            if kept and flash.changed is not None and (flash.changed or read() == copied):
                kept.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(flash.file, kept.with_suffix(f".{os.getpid()}")).replace(kept)


def play(board: Board, emulator: VirtualBoard, feed: Feed, sensor: Sensor | None = None) -> None:
    """Change the feed. The next capture, stream or live window begins with its first sample."""
    emulator.set_feed(feed, sensor)
    list(board.stream(0))  # restarts the sampler, and the feed with it


@contextmanager
def virtual_port(
    board_id: str | None = None,
    feed: "str | Path | Feed" = None,
    *,
    analysis: Analysis | None = None,
    reading: dict[str, Any] | None = None,
    realtime: bool = False,
    idle: bool = False,
) -> Iterator[tuple[Board, VirtualBoard]]:
    """A client and its emulator. Given an analysis, it is a new board that is not remembered.

    With `idle`, no current flows.
    """
    board_id = board_id or DEFAULT_BOARD
    kept = _home(board_id) / "flash.bin" if analysis is None else None
    with _own_flash(kept) as flash, closing(EmulatorProcess("board")) as process:
        source = [] if idle else open_feed(feed, **reading or {})
        image = build_image(board_id, analysis or _flashed(board_id))
        options: dict[str, Any] = {"flash_file": flash.file, "realtime": realtime}
        with (
            VirtualBoard(image.elf, board_id, process=process, **options) as emulator,
            Board(emulator.url, name=VIRTUAL) as client,
        ):
            before = _memory(client)
            try:
                with _lent(client, _suited_to(source, client)):
                    play(client, emulator, source, _sensor_for(client.settings().calibration))
                    yield client, emulator
            finally:
                with suppress(DeviceError):
                    flash.changed = _memory(client) != before

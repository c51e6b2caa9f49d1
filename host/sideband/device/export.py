"""A model's source files, and what they cost on the chip."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sideband.analysis import c_types
from sideband.compiler import compile_model
from sideband.device.boards import DEFAULT_BOARD
from sideband.device.build import build_image
from sideband.device.verify import counted_replay, counts_of
from sideband.errors import InputError
from sideband.model import Model, firmware, load_model
from sideband.nameplate import Nameplate
from sideband.recordings import Recording, open_dataset
from sideband.sampling import RATE_HZ


@dataclass
class Export:
    """Instructions are counted on the emulator, for one test signal; without it they are None."""

    files: list[Path]
    form: str
    flash_bytes: int
    ram_bytes: int
    instructions: int | None = None  # for one row of features
    agreement: str | None = None  # of a lossy form
    image_flash_bytes: int | None = None
    image_ram_bytes: int | None = None
    instructions_per_verdict: int | None = None


def export(
    model: str | Path | Model,
    out: str | Path,
    *,
    name: str = "model",
    target: str = "c",
    optimize: str = "speed",
    flash_bytes: int | None = None,
    precision: str = "exact",
    calibration: str | Path | None = None,
    **reading: Any,
) -> Export:
    """Write a model's classifier as `compile_model` does. `calibration` is a data set.

    With every choice at its default it is the firmware's classifier: the headers of its features
    are then written too, and the whole image is measured.
    """
    model = load_model(model)
    signal = _test_signal(model)
    choices = (target, optimize, flash_bytes, precision, calibration)
    on_board = choices == ("c", "speed", None, "exact", None) and signal is not None
    if precision != "exact" and calibration is None:
        raise InputError(f"{precision} is scaled to real data: give --calibration DATASET")
    rows = None if calibration is None else _rows(model, calibration, reading)
    if on_board:
        compiled, image = model.classifier, build_image(DEFAULT_BOARD, model)
    else:
        compiled = compile_model(model.graph, "model", optimize, flash_bytes, precision, rows)
    files = [compiled.named(name).write(out, target)]
    result = Export(files, compiled.form, compiled.flash_bytes, compiled.ram_bytes)
    result.agreement = str(compiled.agreement) if compiled.agreement else None
    if on_board:
        for file_name, text in (model.c_code() + c_types()).generated.items():
            if file_name not in ("model.h", files[0].name):
                files.append(files[0].with_name(file_name))
                files[-1].write_text(text, encoding="utf-8")
        result.image_flash_bytes, result.image_ram_bytes = image.flash_bytes, image.ram_bytes
    if target == "c" and find_spec("unicorn"):
        if rows is None and signal is not None:
            rows = model.measure(signal)[0].rows
        row = np.zeros((1, model.graph.n_features)) if rows is None else rows[:1]
        with ThreadPoolExecutor(1) as pool:  # Each count waits for an emulator of its own.
            count = pool.submit(firmware.count_instructions, compiled, row)
            if on_board and signal is not None:
                result.instructions_per_verdict = _verdict_instructions(model, signal)
        result.instructions = count.result()
    return result


def _rows(model: Model, dataset: str | Path, reading: dict[str, Any]) -> np.ndarray:
    rows = []
    for entry in open_dataset(dataset, **reading).entries:
        recording = entry.load()
        if shortfall := model.shortfall(recording):
            raise InputError(f"{entry.path} cannot calibrate this model: {shortfall}")
        rows += [each.rows for each in model.measure(recording, entry.nameplate)]
    return np.concatenate(rows)


def _test_signal(model: Model) -> Recording | None:
    """Three noisy phases amid what the model learned from. None if that was no current."""
    supply_hz, amps = model.envelope.supply_hz, model.envelope.current_amps
    if not (supply_hz and amps):
        return None
    turns = np.arange(round(model.window_s * RATE_HZ)) * np.mean(supply_hz) / RATE_HZ
    waves = np.sin(2 * np.pi * (turns - np.arange(3)[:, None] / 3))
    noise = np.random.default_rng(0).normal(0, 0.01, waves.shape)
    return Recording(np.sqrt(2 * np.prod(amps)) * (waves + noise), RATE_HZ, source="simulated")


def _verdict_instructions(model: Model, signal: Recording) -> int:
    from sideband.device.virtual_port import virtual_port

    (counts,), setup = counts_of(signal, Nameplate(), signal.samples.shape[1])
    with virtual_port(analysis=model, idle=True) as (board, emulator):
        return counted_replay(board, emulator, counts, setup)[1]

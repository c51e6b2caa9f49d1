"""The whole job on simulated motors and the virtual board: collect, train, export, verify, read."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from sideband import progress
from sideband.device.boards import DEFAULT_BOARD
from sideband.device.build import build_image
from sideband.device.collect import collect
from sideband.device.export import Export, export
from sideband.device.readout import describe
from sideband.device.sources import default_analysis
from sideband.device.verify import Verification, verify
from sideband.device.virtual.process import require_emulator
from sideband.device.virtual_port import play, virtual_port
from sideband.errors import InputError
from sideband.model import Model
from sideband.simulator import LABELS, Scenario, random_scenario, run
from sideband.training.evaluating import evaluate
from sideband.training.jobs import train

MOTORS = 100
UNSEEN_MOTORS = 10
SECONDS = 4.0

_T = TypeVar("_T")


@dataclass(frozen=True)
class Demo:
    folder: Path
    model: Model
    exported: Export
    unseen: dict[str, Any]  # as from `evaluate`
    verification: Verification
    readout: list[dict[str, Any]]  # live readings of unseen motors, each with its `truth`


def demo(
    out: str | Path = "sideband-demo", motors: int = MOTORS, recipe: str | Path | None = None
) -> Demo:
    """Run it in `out`. If that holds anything, in a new folder inside it."""
    if motors < 2 * len(LABELS):
        raise InputError(f"{motors} motors are too few: give two of each of {len(LABELS)} classes")
    require_emulator()
    folder = _unused(Path(out))
    scenarios = [
        random_scenario(seed, LABELS[seed % len(LABELS)]) for seed in range(motors + UNSEEN_MOTORS)
    ]
    with ThreadPoolExecutor(1) as background:
        # A first build takes half a minute, most of it the compiler's own library.
        built = background.submit(build_image, DEFAULT_BOARD)
        feeds = [_counts(scenario) for scenario in progress.track(scenarios, "Simulating motors")]
        _step("Building the firmware", built.result)
    _collect(folder, scenarios, feeds, motors)
    model = train(folder / "motors", folder / "model", recipe=recipe)
    exported = _step("Building the model in", lambda: export(model, folder / "export"))
    unseen = evaluate(model, folder / "unseen-motors")
    verification = verify(model, folder / "unseen-motors", "virtual", everything=True)
    readout = _read_out(model, scenarios[motors:], feeds[motors:])
    return Demo(folder, model, exported, unseen, verification, readout)


def _unused(out: Path) -> Path:
    if out.exists() and any(out.iterdir()):
        out = next(path for n in count(2) if not (path := out / f"run-{n}").exists())
    out.mkdir(parents=True, exist_ok=True)
    return out


def _step(description: str, work: Callable[[], _T]) -> _T:
    (result,) = (work() for _ in progress.track([0], description))
    return result


def _counts(scenario: Scenario) -> np.ndarray:
    """What the motor's sensors put on the ADC."""
    amps = run(scenario, SECONDS).samples
    return scenario.sensor.counts(amps, np.random.default_rng(scenario.seed))


def _collect(
    folder: Path, scenarios: list[Scenario], feeds: list[np.ndarray], for_training: int
) -> None:
    with virtual_port(analysis=default_analysis(), idle=True) as (board, emulator):
        for number, scenario in enumerate(progress.track(scenarios, "Collecting")):
            emulator.set_feed(feeds[number])
            collect(
                folder / ("motors" if number < for_training else "unseen-motors"),
                scenario.label,
                board,
                motor=f"simulated-{number}",
                load=f"{scenario.load.share:.2f}",
                seconds=SECONDS,
                nameplate=scenario.nameplate,
            )


def _read_out(
    model: Model, scenarios: list[Scenario], feeds: list[np.ndarray]
) -> list[dict[str, Any]]:
    readout = []
    with virtual_port(analysis=model, idle=True) as (board, emulator):
        for scenario, feed in progress.track([*zip(scenarios, feeds, strict=True)], "Reading out"):
            board.save_settings(replace(board.settings(), nameplate=scenario.nameplate))
            play(board, emulator, feed)
            reading = describe(next(board.readings()), board.identity)
            readout.append({"truth": scenario.label, **reading})
    return readout

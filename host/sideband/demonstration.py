"""The whole job on simulated motors and the virtual board: collect, train, export, verify, read."""

from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from sideband import progress
from sideband.device.collect import collect
from sideband.device.export import Export, export
from sideband.device.readout import describe
from sideband.device.sources import default_analysis
from sideband.device.verify import Verification, verify
from sideband.device.virtual_port import virtual_port
from sideband.errors import InputError
from sideband.model import Model
from sideband.simulator import LABELS, Scenario, random_scenario
from sideband.training.evaluating import evaluate
from sideband.training.jobs import train

MOTORS = 75
UNSEEN_MOTORS = 15
SECONDS = 6.0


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
    folder = _unused(Path(out))
    scenarios = [
        random_scenario(seed, LABELS[seed % len(LABELS)]) for seed in range(motors + UNSEEN_MOTORS)
    ]
    _collect(folder, scenarios, motors)
    model = train(folder / "motors", folder / "model", recipe=recipe)
    (exported,) = (export(model, folder / "export") for _ in progress.track([0], "Building"))
    unseen = evaluate(model, folder / "unseen-motors")
    verification = verify(model, folder / "unseen-motors", "virtual", everything=True)
    readout = _read_out(model, scenarios[motors:][: len(LABELS)])
    return Demo(folder, model, exported, unseen, verification, readout)


def _unused(out: Path) -> Path:
    if out.exists() and any(out.iterdir()):
        out = next(path for n in count(2) if not (path := out / f"run-{n}").exists())
    out.mkdir(parents=True, exist_ok=True)
    return out


def _collect(folder: Path, scenarios: list[Scenario], for_training: int) -> None:
    with virtual_port(feed=[], analysis=default_analysis()) as (board, emulator):
        for number, scenario in enumerate(progress.track(scenarios, "Collecting")):
            emulator.set_feed(scenario, scenario.sensor)
            collect(
                folder / ("motors" if number < for_training else "unseen-motors"),
                scenario.label,
                board,
                motor=f"simulated-{number}",
                load=f"{scenario.load.share:.2f}",
                seconds=SECONDS,
                nameplate=scenario.nameplate,
            )


def _read_out(model: Model, scenarios: list[Scenario]) -> list[dict[str, Any]]:
    readout = []
    with virtual_port(feed=[], analysis=model) as (board, emulator):
        for scenario in progress.track(scenarios, "Reading out"):
            board.save_settings(replace(board.settings(), nameplate=scenario.nameplate))
            emulator.set_feed(scenario, scenario.sensor, align=True)
            reading = describe(next(board.readings()), board.identity)
            readout.append({"truth": scenario.label, **reading})
    return readout

"""The paper's model on measured currents, through the firmware image on the virtual board.

    python tools/verify_paper_model.py MODEL [DATASET]

MODEL comes from `sideband train DATASET --recipe peaks --target health --group-by load`.
"""

import argparse
import time
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sideband import load_model, open_dataset, verify
from sideband.analysis import Reason
from sideband.device.virtual_port import play, virtual_port
from sideband.model import Model
from sideband.recordings import Entry


@dataclass
class ThroughAdc:
    recordings: int = 0
    labels_kept: int = 0
    supply_error_hz: float = 0.0  # the largest, of any phase in any window
    amplitude_error: float = 0.0
    latency_ms: float = 0.0  # from the last sample to the verdict, in estimated cycles
    stack_untouched_bytes: int = 0


def through_adc(model: Model, entries: list[Entry]) -> ThroughAdc:
    """Play each recording into the ADC through the sensor model, and read the live verdicts."""
    result = ThroughAdc(len(entries))
    hz, level_db = 0, 1  # the first two features are the highest peak of the FFT
    with virtual_port(analysis=model, idle=True) as (board, emulator):
        for entry in entries:
            recording = entry.load()
            on_host = model.features.measure(recording, entry.nameplate)
            play(board, emulator, recording)
            scores = []
            for host, reading in zip(on_host, islice(board.readings(), len(on_host)), strict=True):
                outcome = reading.outcome
                features, _, shares = model.unpack(outcome)
                scores.append(shares if outcome.reason == Reason.NONE else shares * np.nan)
                off = np.abs(features - host.rows).max(axis=0)
                result.supply_error_hz = max(result.supply_error_hz, float(off[hz]))
                error = 10 ** (float(off[level_db]) / 20) - 1
                result.amplitude_error = max(result.amplitude_error, error)
                result.latency_ms = max(result.latency_ms, reading.latency_cycles / 96e3)
            mean = np.mean(scores, axis=0)
            label = model.classes[mean.argmax()] if np.isfinite(mean).all() else "unknown"
            result.labels_kept += label == model.judge(on_host).label
        result.stack_untouched_bytes = board.health().stack_untouched_bytes
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("dataset", nargs="?", default="../shared/data/broken-bars")
    arguments = parser.parse_args()
    model, dataset = load_model(arguments.model), open_dataset(arguments.dataset)
    started = time.perf_counter()
    print(verify(model, dataset, "virtual", everything=True))
    print(f"verify --all took {time.perf_counter() - started:.0f} s")
    print(through_adc(model, dataset.entries))


if __name__ == "__main__":
    main()

"""Sideband against statorscope and mcp-server-mcsa on the broken-bars recordings: right and fast.

    python tools/bench_diagnosis.py [DATA_FOLDER]

Each tool gets the nameplate and its defaults. The peers read one phase; Sideband reads all three.
mcp-server-mcsa finds no speed itself, so it is given the one that Sideband found.
"""

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sideband.diagnosis import diagnose
from sideband.recordings import Entry, Recording, open_dataset

# What a tool said: the rotor flagged, the stator flagged, and whether it judged the rotor at all.
Said = tuple[bool, bool, bool]
Tool = Callable[[Recording, Entry, float], Said]


def sideband(recording: Recording, entry: Entry, rpm: float) -> Said:
    rotor, stator, *_ = diagnose(recording, entry.nameplate).findings.values()
    return rotor.flagged, stator.flagged, rotor.state != "unknown"


def statorscope(recording: Recording, entry: Entry, rpm: float) -> Said:
    import statorscope as peer

    plate = entry.nameplate
    motor = peer.Motor(
        (plate.poles or 0) // 2, plate.rotor_bars, plate.rated_hz or 0, plate.rated_rpm
    )
    report = peer.diagnose(peer.Recording(recording.samples[0], recording.rate_hz), motor)
    rotor, stator, _ = (report.supported and fault.detected for fault in report.faults)
    return rotor, stator, report.supported


def mcp_server_mcsa(recording: Recording, entry: Entry, rpm: float) -> Said:
    """The rotor and stator steps of its run_full_diagnosis, without the server around them."""
    from mcp_server_mcsa.analysis import fault_detection, motor, preprocessing, spectral

    plate, rate_hz = entry.nameplate, recording.rate_hz
    parameters = motor.calculate_motor_parameters(plate.rated_hz, plate.poles, rpm)
    prepared = preprocessing.preprocess_pipeline(recording.samples[0], rate_hz, window="hann")
    spectrum = spectral.compute_fft_spectrum(prepared, rate_hz, sided="one")
    rotor, stator = (
        index(*spectrum, parameters, tolerance_hz=0.5)["severity"] != "healthy"
        for index in (fault_detection.brb_fault_index, fault_detection.stator_fault_index)
    )
    return rotor, stator, True


@dataclass(frozen=True)
class Score:
    healthy_rotor_flagged: int
    healthy_stator_flagged: int
    faults_found: int
    not_judged: int
    median_ms: float


def score(tools: Sequence[Tool], entries: Sequence[Entry]) -> list[Score]:
    """The tools take turns on each recording. Times are of the processor, without reading."""
    runs: list[list[tuple[bool, Said, float]]] = [[] for _ in tools]
    for entry in entries:
        recording = entry.load()
        rpm = diagnose(recording, entry.nameplate).rpm or 0
        for tool, results in zip(tools, runs, strict=True):
            start = time.process_time()
            said = tool(recording, entry, rpm)
            results.append((entry.label == "healthy", said, time.process_time() - start))
    return [
        Score(
            sum(healthy and said[0] for healthy, said, _ in results),
            sum(healthy and said[1] for healthy, said, _ in results),
            sum(not healthy and said[0] for healthy, said, _ in results),
            sum(not said[2] for _, said, _ in results),
            1000 * statistics.median(seconds for *_, seconds in results),
        )
        for results in runs
    ]


def main() -> None:
    data = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data")
    entries, tools = (
        open_dataset(data / "broken-bars").entries,
        (sideband, statorscope, mcp_server_mcsa),
    )
    healthy = sum(entry.label == "healthy" for entry in entries)
    print(f"{healthy} healthy and {len(entries) - healthy} faulty recordings")
    for tool, result in zip(tools, score(tools, entries), strict=True):
        print(f"{tool.__name__}: {result}")


if __name__ == "__main__":
    main()

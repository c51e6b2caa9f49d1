"""The virtual board learns a measured motor through its ADC, and then watches its other recordings.

python tools/learned_bars.py [DATA_FOLDER]

A recording lasts 12 s and a window 30 s, so each is looped, as `--feed` does.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from sideband.analysis import Status
from sideband.device.learn import learn
from sideband.device.protocol import LEARN_WINDOWS
from sideband.device.virtual_port import play, virtual_port
from sideband.diagnosis import Rules
from sideband.recordings import open_dataset

_PATIENCE_WINDOWS = 5


@dataclass(frozen=True)
class Result:
    healthy: dict[float, Counter[str]]  # by load in Nm: the windows' own states, one a recording
    windows_to_alarm: dict[float, int | None]  # of one broken bar, until the relay has dropped

    @property
    def passed(self) -> bool:
        flagged = any(states["watch"] or states["alarm"] for states in self.healthy.values())
        return not flagged and all(self.windows_to_alarm.values())


def run(
    data: Path,
    loads_nm: tuple[float, ...] = (1, 2, 4),
    window_s: float = 30,
    most_healthy: int | None = None,
) -> Result:
    """With `most_healthy`, only so many other recordings are played, of the learned loads alone."""
    entries = defaultdict(list)
    for entry in open_dataset(data / "broken-bars").entries:
        entries[entry.label, float(entry.columns["load"])].append(entry)
    result = Result({}, {})
    with virtual_port(analysis=Rules(window_s), idle=True) as (board, emulator):
        board.link.timeout_s = 120  # a busy PC may hold the emulator up
        board.save_settings(replace(board.settings(), nameplate=entry.nameplate))
        for load in loads_nm:
            lessons = [entries["healthy", load].pop(0) for _ in range(LEARN_WINDOWS)]
            play(board, emulator, [(each.load(), window_s) for each in lessons])
            learn(board)

        for (label, load), others in entries.items():
            if label == "healthy" and (load in loads_nm or not most_healthy):
                states = result.healthy[load] = Counter()
                for each in others[:most_healthy]:
                    play(board, emulator, each.load())
                    states[next(board.readings()).outcome.status.name.lower()] += 1

        for load in loads_nm:
            board.clear_alarm()
            play(board, emulator, entries["bars1", load][0].load())
            result.windows_to_alarm[load] = None
            for count, reading in enumerate(islice(board.readings(), _PATIENCE_WINDOWS), 1):
                emulator.advance(0.1)
                if reading.state == Status.ALARM and not board.health().relay:
                    result.windows_to_alarm[load] = count
                    break
    return result


def main() -> int:
    result = run(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
    for load, states in result.healthy.items():
        print(f"healthy, {load:g} Nm: {dict(states)}")
    for load, count in result.windows_to_alarm.items():
        print(
            f"one broken bar, {load:g} Nm: " + (f"alarm in window {count}" if count else "MISSED")
        )
    return not result.passed


if __name__ == "__main__":
    sys.exit(main())

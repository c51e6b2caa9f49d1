"""Sends corrupted, cut and random frames to the firmware and to the host, and checks that none is
accepted. The firmware also runs on the host, under the address and undefined-behaviour sanitizers.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import host_firmware
from probe_analysis import Probe
from sideband.analysis import Setup
from sideband.device import protocol, wire
from sideband.device.boards import DEFAULT_BOARD
from sideband.device.build import build_image
from sideband.device.client import Board
from sideband.device.protocol import Mode
from sideband.device.settings import Settings, setup_message
from sideband.device.virtual import VirtualBoard
from sideband.device.wire import Frame, Message
from sideband.nameplate import Nameplate
from sideband.sampling import Calibration

_BATCH = 100  # bad frames between two good ones
_WRONG = Settings("wrong", Calibration.preset(), Nameplate(), 1).to_message()
_REQUESTS = [m for m in wire.MESSAGES if m.TYPE and not m.TYPE & protocol.REPLY_BIT]


@dataclass(frozen=True)
class Result:
    frames: int
    faults: int  # bad frames accepted, and good ones lost


def encode(message: Message, sequence: int) -> bytes:
    return Frame(protocol.VERSION, message.TYPE or 0, sequence, message.pack()).encode()


def spoil(good: bytes, rng: random.Random) -> bytes:
    """A frame with changed bits, a lost or an added byte, a lost end or start, or only noise."""
    body = bytearray(good.strip(b"\0"))
    at = rng.randrange(1, len(body))
    match rng.randrange(6):
        case 0:
            for place in rng.sample(range(len(body)), rng.randint(1, 4)):
                body[place] ^= 1 << rng.randrange(8)
        case 1:
            del body[at]
        case 2:
            body.insert(at, rng.randrange(256))
        case 3:
            del body[at:]
        case 4:
            del body[:at]
        case _:
            length = 3000 if rng.random() < 0.02 else rng.randint(1, 200)
            body = bytearray(rng.randbytes(length).replace(b"\0", b"\xff"))
    return b"\0" + body


def _bad_requests(rng: random.Random) -> bytes:
    """Each would change the settings or get a reply with sequence number 0, were it accepted."""
    block = protocol.PutBlock(0, rng.randbytes(protocol.PACKED_BLOCK_BYTES))
    requests = [protocol.SetSettings(_WRONG), protocol.Identify(), protocol.Reboot(True), block]
    good = [encode(request, 0) for request in requests]
    return b"".join(spoil(frame, rng) for frame in rng.choices(good, [20, 5, 5, 1], k=_BATCH))


def replies(program: Path, data: bytes) -> list[Frame]:
    run = subprocess.run([program], input=data, capture_output=True, timeout=300)
    reader = wire.FrameReader()
    frames = list(reader.feed(run.stdout))
    if run.returncode or reader.bad_frames:
        raise RuntimeError(f"the firmware crashed or sent a bad frame:\n{run.stderr.decode()}")
    return frames


def to_sanitized(program: Path, frames: int, seed: int = 0) -> Result:
    rng, numbers = random.Random(seed), range(1, frames // _BATCH + 1)
    data = b"".join(_bad_requests(rng) + encode(protocol.GetSettings(), n) for n in numbers)
    answers = replies(program, data)
    faults = len({reply.sequence for reply in answers} ^ set(numbers))
    return Result(frames, faults + sum(b"wrong" in reply.payload for reply in answers))


def _odd_requests(rng: random.Random) -> Iterator[bytes]:
    """Intact frames in any order, whose fields are extreme or random."""
    words = [0, 0, 1, 1, 2, 3, 4, 5, 13, 14, 15, 99, 100, 1001, 2**31, 2**32 - 1, 0x7FC00000]
    replay = setup_message(Setup(Calibration.preset()))
    plain = [protocol.BeginReplay(replay), *map(protocol.Start, Mode), protocol.SetSettings(_WRONG)]
    while True:
        kind = rng.choice([each for each in _REQUESTS if each is not protocol.Reboot])
        payload = b"".join(rng.choice(words).to_bytes(4, "little") for _ in range(30))
        payload = (payload + rng.randbytes(kind.size()))[: kind.size()]
        if (choice := rng.random()) < 0.05:
            yield encode(rng.choice(plain), 1)
        elif choice < 0.15:
            code, length = rng.randrange(8, 128), rng.randrange(wire.MAX_PAYLOAD_BYTES + 1)
            yield Frame(rng.randrange(3), code, 1, rng.randbytes(length)).encode()
        else:
            yield Frame(protocol.VERSION, kind.TYPE or 0, 1, payload).encode()


def odd_to_sanitized(program: Path, frames: int, seed: int = 0) -> Result:
    """These pass the CRC, and so reach the handlers."""
    requests = _odd_requests(random.Random(seed))
    data = b"".join(next(requests) for _ in range(frames)) + encode(protocol.GetHealth(), 2)
    last = replies(program, data)[-1]
    return Result(frames, int((last.type, last.sequence) != (protocol.Health.TYPE, 2)))


def both_ways_on_virtual(frames: int, seed: int = 0) -> Result:
    rng, faults = random.Random(seed), 0
    elf = build_image(DEFAULT_BOARD, Probe()).elf
    with VirtualBoard(elf) as virtual, Board(virtual.url) as board:
        right = replace(board.settings(), name="right")
        board.save_settings(right)
        for _ in range(frames // _BATCH):
            virtual.inject_bytes(to_board=_bad_requests(rng))
            # With the number of the next request, only their damage tells them from its reply.
            forged = encode(_WRONG, (board.link.sequence + 1) % 2**16)
            virtual.inject_bytes(to_host=b"".join(spoil(forged, rng) for _ in range(_BATCH)))
            faults += board.settings() != right
        health = board.health()
        faults += virtual.snapshot().boots - 1 + health.overruns
        # Had the frames not arrived, nothing would have been shown.
        faults += min(health.bad_frames, board.link.bad_frames) < 0.99 * frames
    return Result(2 * frames, faults)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100_000)
    frames = parser.parse_args().frames
    with tempfile.TemporaryDirectory() as folder:
        program = host_firmware.build_sanitized(Path(folder))
        results = {
            "Bad frames, under the sanitizers": to_sanitized(program, frames),
            "Intact frames with odd fields, under the sanitizers": odd_to_sanitized(
                program, frames
            ),
            "Bad frames both ways, on the virtual board": both_ways_on_virtual(frames),
        }
    for name, result in results.items():
        print(f"{name}: {result.frames:,} frames, {result.faults} faults")
    return any(result.faults for result in results.values())


if __name__ == "__main__":
    sys.exit(main())

"""Frames, and the client on ports that misbehave."""

import json
import os
import re
import socket
import subprocess
import threading
import zlib
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bad_frames
import host_firmware
from sideband.device import protocol, wire
from sideband.device.client import Board
from sideband.device.link import Link
from sideband.device.wire import Frame, FrameReader
from sideband.errors import DeviceError
from sideband.toolchain import PROJECT


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory, program):
    return host_firmware.build_sanitized(tmp_path_factory.mktemp("sanitized"), program("gcc"))


def test_a_frame_is_cobs_of_header_payload_and_crc():
    crc = zlib.crc32(b"\x01\x05\x34\x12\x07\0\0\0").to_bytes(4, "little")
    expected = b"\0" + b"\x06\x01\x05\x34\x12\x07" + b"\x01\x01" + b"\x05" + crc + b"\0"
    assert bad_frames.encode(protocol.GetEvents(after=7), 0x1234) == expected


def test_two_counts_take_three_bytes():
    assert wire.pack_counts(np.array([0xABC, 0x123])) == b"\xbc\x3a\x12"
    assert wire.unpack_counts(b"\xbc\x3a\x12").tolist() == [0xABC, 0x123]


@given(st.binary(max_size=904), st.binary(max_size=3000), st.integers(1, 50))
def test_a_frame_is_found_behind_any_noise_in_any_pieces(payload, noise, piece):
    frame, reader = Frame(1, 2, 3, payload), FrameReader()
    data = noise + frame.encode()
    found = [f for at in range(0, len(data), piece) for f in reader.feed(data[at : at + piece])]
    assert found == [frame]


def test_every_message_fits_a_frame_and_is_in_the_manual():
    manual = (PROJECT / "docs" / "protocol.md").read_text("utf-8")
    listed = dict(re.findall(r"^\| (0x\w\w) \| `(\w+)`", manual, re.MULTILINE))
    typed = [each for each in wire.MESSAGES if each.TYPE]
    assert sorted(listed.items()) == sorted((f"0x{m.TYPE:02X}", m.__name__) for m in typed)
    assert max(each.size() for each in typed) == wire.MAX_PAYLOAD_BYTES


def test_the_firmware_decodes_frames_of_every_length_and_no_longer(sanitized):
    lengths = range(wire.MAX_PAYLOAD_BYTES + 300)
    for filler in (b"\0", b"\x55"):
        data = b"".join(Frame(1, 0x7F, 0x1101 + n, filler * n).encode() for n in lengths)
        answered = [frame.sequence - 0x1101 for frame in bad_frames.replies(sanitized, data)]
        assert answered == list(range(wire.MAX_PAYLOAD_BYTES + 1))


def test_the_firmware_accepts_no_bad_frame_under_the_sanitizers(sanitized):
    assert bad_frames.to_sanitized(sanitized, 20_000).faults == 0
    assert bad_frames.odd_to_sanitized(sanitized, 20_000).faults == 0


def test_bad_frames_change_nothing_in_either_direction():
    assert bad_frames.both_ways_on_virtual(1000).faults == 0


def test_a_host_of_another_version_is_refused_but_can_reboot_the_board(start, monkeypatch):
    virtual, board = start()
    monkeypatch.setattr(protocol, "VERSION", 2)
    with pytest.raises(DeviceError, match=r"protocol 1, .* speaks 2: .* `sideband flash`"):
        board.health()
    with pytest.raises(DeviceError, match="protocol 1"):
        board.reboot(into_bootloader=True)
    virtual.advance(0.3)
    assert virtual.snapshot().mode == "bootloader"


@contextmanager
def peer(behave):
    """The URL of a port on loopback. `behave(connection)` is at its other end."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with suppress(OSError), server.accept()[0] as connection:
                behave(connection)

        thread = threading.Thread(target=serve)
        thread.start()
        yield f"socket://127.0.0.1:{server.getsockname()[1]}"
        thread.join()


def answering(answer):
    def behave(connection):
        reader = FrameReader()
        while data := connection.recv(4096):
            for frame in reader.feed(data):
                connection.sendall(answer(frame))

    return behave


def babbling(connection):
    while True:
        connection.sendall(b"$GPGGA,123519,4807.038,N\r\n" * 100)


@pytest.mark.parametrize(
    ("behave", "words"),
    [
        (answering(lambda _: b""), "did not answer"),
        (babbling, "not a Sideband board|did not answer"),
        (answering(lambda f: f.encode()), "no whole answer|did not answer"),
    ],
    ids=["silence", "another device", "an echo"],
)
def test_a_port_with_no_board_gives_up_with_a_message(behave, words):
    with peer(behave) as url, pytest.raises(DeviceError, match=words):
        Board(url, timeout_s=0.3)


@pytest.mark.parametrize(
    ("behave", "words"),
    [
        (lambda connection: connection.recv(100), "has gone"),
        (answering(lambda f: Frame(2, 0x80, f.sequence, b"\0").encode()), "update Sideband here"),
        (answering(lambda f: Frame(1, 0xFF, f.sequence, b"").encode()), "does not know"),
        (answering(lambda f: Frame(1, 0x83, f.sequence, b"1").encode()), "does not know"),
        (answering(lambda f: Frame(1, 0x83, f.sequence, bytes(20)).encode()), "say what it is"),
    ],
    ids=["vanished", "newer", "unknown type", "too short", "no identity"],
)
def test_a_wrong_answer_is_explained(behave, words):
    with peer(behave) as url, pytest.raises(DeviceError, match=words):
        Board(url, timeout_s=60)


def test_a_half_frame_and_a_stale_reply_lead_to_a_retry():
    built = {"board": "b", "firmware_version": "1", "analysis_name": "n", "about": {}}
    text, asked = json.dumps(built | {"analysis_digest": "00"}).encode(), []

    def answer(frame):
        asked.append(frame)
        page = protocol.Page(0, 0, text)
        right, stale = (protocol.Identity(bytes(12), frames, len(text)) for frames in (200, 400))
        whole = b"".join(bad_frames.encode(each, frame.sequence) for each in (right, page))
        old = b"".join(bad_frames.encode(each, frame.sequence ^ 1) for each in (stale, page))
        return whole if len(asked) > 1 else old + whole[:-20]

    with peer(answering(answer)) as url, Board(url, timeout_s=60) as board:
        assert (board.identity.window_frames, board.source) == (200, "adc")
    assert asked[0] == asked[1]


def test_a_missing_port_is_named(tmp_path):
    with pytest.raises(DeviceError, match="ttyACM9 does not exist"):
        Board(str(tmp_path / "ttyACM9"))
    with pytest.raises(DeviceError, match="cannot be opened"):
        Board("telepathy://board")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_serial_device_works_is_held_exclusively_and_may_vanish(sanitized):
    master, slave = os.openpty()
    name = os.ttyname(slave)
    link = Link(name, timeout_s=60)
    with pytest.raises(DeviceError, match="is busy"):
        Board(name)

    def relay_one_request():
        request = b""
        while request.count(0) < 2:
            request += os.read(master, 100)
        os.write(master, subprocess.run([sanitized], input=request, capture_output=True).stdout)

    thread = threading.Thread(target=relay_one_request)
    thread.start()
    assert next(link.replies(protocol.Identify())).unique_id == b"on-the-host!"
    thread.join()
    os.close(master)
    with pytest.raises(DeviceError, match="has gone"):
        next(link.replies(protocol.Identify()))
    link.close()
    os.close(slave)

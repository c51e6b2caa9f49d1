import json

import numpy as np
import pytest

from sideband import Nameplate, Recording, collect
from sideband.device.client import Board
from sideband.errors import InputError
from sideband.folders import state_folder
from sideband.recordings import open_dataset, read_recording, write_recording

AMPS = np.array([[3.0], [2.0], [1.0]])


@pytest.fixture
def feed(tmp_path):
    turns = np.arange(10_000) * 50 / 10_000 - np.arange(3)[:, None] / 3
    write_recording(tmp_path / "feed.npz", Recording(AMPS * np.sin(2 * np.pi * turns), 10_000))
    return tmp_path / "feed.npz"


def test_recordings_are_appended_in_amperes_and_marked_virtual(sideband, tmp_path, feed):
    command = ["collect", tmp_path / "set", "--port", "virtual", "--feed", feed, "--json"]
    first = sideband(*command, "--label", "healthy", "--motor", "M1", "--load", "0.5")
    kept = open_dataset(tmp_path / "set").entries[0].path.read_bytes()
    sideband(*command, "--label", "worn", "--seconds", 3.01, "--count", 2, "--poles", 4)

    dataset = open_dataset(tmp_path / "set")
    assert json.loads(first.stdout)["recordings"][0]["file"] == str(dataset.entries[0].path)
    assert dataset.entries[0].path.read_bytes() == kept
    assert dataset.column("label") == ["healthy", "worn", "worn"]
    assert dataset.column("source") == ["virtual"] * 3
    assert len(set(dataset.column("run"))) == 2
    assert dataset.entries[2].nameplate == Nameplate(poles=4)
    for entry, frames in zip(dataset.entries, (20_000, 30_100, 30_100), strict=True):
        samples = entry.load().samples
        assert samples.shape == (3, frames)
        assert samples.std(axis=1) == pytest.approx(AMPS[:, 0] / np.sqrt(2), rel=0.005)
        assert np.abs(np.diff(samples[0])).max() < 0.2  # no seam: a step is at most 0.094 A


def test_a_large_motor_is_read_through_the_range_that_the_board_was_given(sideband, tmp_path, feed):
    sideband("configure", "--port", "virtual", "--amps-per-count", 0.5, "--rated-amps", 250)
    (collected,) = collect(tmp_path / "set", "ok", "virtual", feed=feed, reading={"scale": 100})
    assert collected.rms_amps == pytest.approx(100 * AMPS[:, 0] / np.sqrt(2), rel=0.005)
    assert open_dataset(tmp_path / "set").entries[0].nameplate.rated_amps == 250


def test_a_feed_of_one_phase_is_collected_as_one(tmp_path, feed):
    (one,) = collect(tmp_path / "set", "ok", "virtual", feed=feed, reading={"channels": "ib"})
    assert one.rms_amps == pytest.approx([2 / np.sqrt(2)], rel=0.005)
    assert len(collect(tmp_path / "set", "ok", "virtual", feed=feed)[0].rms_amps) == 3


def test_ctrl_c_leaves_the_data_set_as_it_was_and_keeps_what_had_arrived(
    sideband, tmp_path, feed, monkeypatch
):
    def interrupted(board, frames, stream=Board.stream):
        yield from stream(board, min(frames, 25_000))
        if frames:  # a stream of none only rewinds the feed
            raise KeyboardInterrupt

    collect(tmp_path / "set", "ok", "virtual", feed=feed)
    before = {file: file.read_bytes() for file in (tmp_path / "set").iterdir()}
    monkeypatch.setattr(Board, "stream", interrupted)
    options = ["--port", "virtual", "--feed", feed, "--label", "ok", "--seconds", 60]
    result = sideband("collect", tmp_path / "set", *options)

    (unfinished,) = state_folder().glob("unfinished-*")
    assert result.exit_code == 130
    assert result.stderr.endswith(f"interrupted\nThe 2.5 s that had arrived are in {unfinished}\n")
    assert read_recording(unfinished).seconds == 2.5
    assert {file: file.read_bytes() for file in (tmp_path / "set").iterdir()} == before


def test_with_no_board_the_emulator_is_not_used_unasked(sideband, tmp_path, monkeypatch):
    monkeypatch.setattr("serial.tools.list_ports.comports", list)
    result = sideband("collect", tmp_path / "set", "--label", "healthy")
    assert result.exit_code == 2
    assert "no board is attached" in result.stderr
    assert not (tmp_path / "set").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"seconds": float("nan")}, "--seconds is nan"),
        ({"seconds": 1e9}, "give 0.2 to 3600"),
        ({"label": " "}, "the label is empty"),
        ({"port": "loop://", "feed": "a.csv"}, "add --port virtual"),
        ({"feed": "simulated:rust"}, "broken_bars"),
    ],
)
def test_bad_options_are_named(tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        collect(tmp_path, **{"label": "ok", "port": "virtual"} | options)


@pytest.mark.parametrize(
    ("scale", "words"), [(1, None), (30, "clips"), (1e-6, "stopped"), ("1,1,1e-6", "no current")]
)
def test_a_recording_that_is_of_no_use_is_named_at_once(scale, words, tmp_path, feed):
    (one,) = collect(tmp_path / "set", "ok", "virtual", feed=feed, reading={"scale": scale})
    assert one.unfit is None if words is None else words in one.unfit


def test_unknown_is_no_label(tmp_path):
    with pytest.raises(InputError, match="another label"):
        collect(tmp_path, "Unknown", "virtual")

import csv
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sideband.errors import InputError
from sideband.nameplate import Nameplate
from sideband.recordings import (
    Recording,
    append_recording,
    manifest,
    open_dataset,
    read_recording,
    writing,
)

CLEAN = """file,label,load,rate_hz,rated_rpm,rated_amps,poles
a.csv,healthy,0.5,10000,1715,1.75,4
sub/é.csv,Lagerschäden,1.5,10000,1715,1.75,4
c.csv,healthy,0.5,10000,1715,1.75,4
"""


@pytest.fixture
def folder(tmp_path, currents):
    (tmp_path / "sub").mkdir()
    for seed, name in enumerate(["a.csv", "sub/é.csv", "c.csv"]):
        np.savetxt(tmp_path / name, currents(200, seed=seed).T, delimiter=",")
    return tmp_path


@pytest.fixture
def recording(currents):
    return Recording(currents(50), 1000, source="adc")


def german(text):
    return text.replace(",", ";").replace(".5", ",5").replace(".75", ",75")


RESAVED = {
    "clean": str,
    "crlf": lambda s: s.replace("\n", "\r\n"),
    "cr": lambda s: s.replace("\n", "\r"),
    "german": lambda s: "sep=;\n" + german(s).replace("10000", "10.000").replace("1715", "1.715"),
    "tabs": lambda s: s.replace(",", "\t"),
    "spaces": lambda s: s.replace(",", " , "),
    "title and empty rows": lambda s: "Pump tests\n\n" + s + ",,,,\n\n",
    "trailing separators": lambda s: s.replace("\n", ",,\n"),
    "headings as words": lambda s: s.replace("file,label", "File name,LABEL").replace(
        "rate_hz,rated_rpm", "Rate (Hz),Rated RPM"
    ),
    "backslashes and case": lambda s: s.replace("sub/é.csv", ".\\SUB\\É.CSV"),
    "full paths": lambda s: s.replace("sub/", "C:\\Users\\me\\set\\sub\\").replace("a.c", "/x/a.c"),
    "accents apart": lambda s: s.replace("é", "e\u0301"),
    "label case": lambda s: s.replace("healthy", " Healthy", 1),
    "numbers as typed": lambda s: (
        s.replace("10000", "10 kHz", 1).replace("10000", '"10,000"').replace(",4\n", ",4.0\n")
    ),
    "one load two ways": lambda s: s.replace("0.5", "0.50", 1),
}


def check_clean(folder):
    dataset = open_dataset(folder)
    assert dataset.column("label") == ["healthy", "Lagerschäden", "healthy"]
    assert dataset.column("Load") == ["0.5", "1.5", "0.5"]
    assert dataset.entries[1].path.samefile(folder / "sub" / "é.csv")
    for entry in dataset.entries:
        assert entry.nameplate == Nameplate(poles=4, rated_rpm=1715, rated_amps=1.75)
        assert entry.load().rate_hz == 10_000


@pytest.mark.parametrize("name", RESAVED)
def test_a_manifest_saved_another_way_gives_the_same_data_set(name, folder, saved):
    saved(RESAVED[name](CLEAN), "manifest.csv")
    check_clean(folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_manifest_encodings(encoding, folder, saved):
    saved(CLEAN, "manifest.csv", encoding)
    check_clean(folder)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("c.csv", "d.csv", "line 4: there is no file 'd.csv'"),
        ("c.csv,healthy", "c.csv,", "line 4: c.csv has no label"),
        ("1.5,10000", "1.5,fast", "line 3: rate_hz is 'fast'"),
        ("1.75,4\nc", "1.75,4.5\nc", "line 3: poles is '4.5'"),
        ("1.5", "1,5", "line 3, has 8 cells under 7 headings"),
        ("Lager", '"Lager', "quote is not closed"),
        ("label", "kind", "columns 'file' and 'label'"),
        ("load", "Label", "two columns named 'label'"),
    ],
)
def test_a_bad_manifest_is_named_with_its_line(old, new, message, folder, saved):
    saved(CLEAN.replace(old, new), "manifest.csv")
    with pytest.raises(InputError, match=message):
        open_dataset(folder)


def test_the_manifest_says_how_to_read_before_the_defaults(folder, saved, currents):
    saved(["file;label;channels;scale", "a.csv;x;top=3;0,5", "c.csv;y;;"], "manifest.csv")
    first, second = (e.load() for e in open_dataset(folder, rate_hz=500, channels="1,2").entries)
    assert (first.channel_names, len(second.samples), first.rate_hz) == (("top",), 2, 500)
    np.testing.assert_allclose(first.samples, currents(200)[2:] / 2)


def test_a_file_read_alone_is_read_as_its_manifest_says(folder, saved, currents):
    saved(["file,label,rate_hz,scale", "sub\\é.csv,x,2000,10"], "manifest.csv")
    recording = read_recording(folder / "sub" / "é.csv")
    assert recording.rate_hz == 2000
    np.testing.assert_allclose(recording.samples, 10 * currents(200, seed=1))
    with pytest.raises(InputError, match="give --rate"):
        read_recording(folder / "a.csv")


def test_subfolders_are_labels_and_clutter_is_passed_over(tmp_path, saved):
    for name in ("ok/1.csv", "ok/m2/2.CSV", "bad/1.wav", "bad/._1.wav", "bad/README.txt", "a.csv"):
        saved("1", name)
    saved("1", "bad/plot.png")
    assert open_dataset(tmp_path).column("file") == ["bad/1.wav", "ok/1.csv", "ok/m2/2.CSV"]
    assert open_dataset(tmp_path).column("label") == ["bad", "ok", "ok"]


@pytest.mark.parametrize("label", ["../../x", "C:\\x", "=1+1", "-x", "'@x", "con", "轴承", 'a,"b'])
def test_a_label_stays_text_and_inside_the_folder(label, tmp_path, recording):
    path = append_recording(tmp_path / "set", recording, label, offset=-0.5)
    assert path.parent == tmp_path / "set"
    assert open_dataset(path.parent).entries[0].label == label
    with (path.parent / "manifest.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert row["label"][0] not in "=+-@"
    assert (row["offset"], row["source"], row["rate_hz"]) == ("-0.5", "adc", "1000")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
def test_appending_keeps_the_users_columns_and_separator(encoding, folder, saved, recording):
    saved("Pumps\r\n" + german(CLEAN).replace("\n", "\r\n").rstrip(), "manifest.csv", encoding)
    append_recording(folder, recording, "HEALTHY", load=2.5)
    path = append_recording(folder, recording, "größer", motor="m1")
    lines = (folder / "manifest.csv").read_bytes().decode("utf-8-sig").split("\r\n")
    assert lines[:2] == ["Pumps", german(CLEAN).splitlines()[0] + ";source;motor"]
    assert lines[-2:] == [f"{path.name};größer;;1000;;;;adc;m1", ""]
    dataset = open_dataset(folder)
    assert dataset.column("label") == ["healthy", "Lagerschäden", "healthy", "healthy", "größer"]
    assert dataset.column("load") == ["0.5", "1.5", "0.5", "2.5", ""]


def test_appending_to_label_subfolders_keeps_their_recordings(folder, recording):
    append_recording(folder, recording, "new")
    assert open_dataset(folder).column("label") == ["sub", "new"]


def test_appending_does_not_read_the_whole_manifest(tmp_path, recording, monkeypatch):
    append_recording(tmp_path, recording, "ü")
    monkeypatch.setattr(manifest, "MAX_MANIFEST_BYTES", 0)
    append_recording(tmp_path, recording, "ü")
    monkeypatch.undo()
    assert len(open_dataset(tmp_path).entries) == 2


def test_writers_at_once_lose_and_overwrite_nothing(tmp_path, recording):
    def write(writer):
        return [append_recording(tmp_path, recording, "x", **{f"w{writer}": n}) for n in range(8)]

    with ThreadPoolExecutor(3) as pool:
        paths = [path for written in pool.map(write, range(3)) for path in written]
    assert len(set(paths)) == 24
    assert sorted(entry.path for entry in open_dataset(tmp_path).entries) == sorted(paths)


@pytest.mark.parametrize("survives", [0, 1])
def test_ctrl_c_at_any_write_leaves_a_sound_data_set(survives, tmp_path, recording, monkeypatch):
    append_recording(tmp_path, recording, "x")
    calls = iter(range(survives))

    def sync(_):
        if next(calls, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(KeyboardInterrupt):
        append_recording(tmp_path, recording, "y", new_column=1)
    assert [entry.load().source for entry in open_dataset(tmp_path).entries] == ["adc"]
    assert not list(tmp_path.glob("*.partial"))


def test_a_killed_writer_leaves_no_lock_and_no_row(tmp_path, recording):
    append_recording(tmp_path, recording, "x")
    code = (
        "import os, sys; from sideband.recordings import *; os.fsync = lambda _: os._exit(9);"
        "append_recording(sys.argv[1], open_dataset(sys.argv[1]).entries[0].load(), 'lost')"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 9
    append_recording(tmp_path, recording, "y")
    assert open_dataset(tmp_path).column("label") == ["x", "y"]


def test_a_manifest_held_by_a_spreadsheet_does_not_lose_the_recording(
    tmp_path, recording, monkeypatch
):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(writing, "_add_row", refuse)
    with pytest.raises(InputError, match="is saved as"):
        append_recording(tmp_path, recording, "x")
    np.testing.assert_array_equal(
        read_recording(*tmp_path.glob("*.npz")).samples, recording.samples
    )


def test_a_model_or_a_study_saved_among_the_labels_is_not_one(saved, tmp_path):
    made = ("pump/model.json", "pump/graph.npz", "out/study/searches/1", "out/study/tables/a.csv")
    for name in ("healthy/a.csv", *made):
        saved("1", name)
    assert open_dataset(tmp_path).column("label") == ["healthy"]


def test_a_hyphen_between_words_makes_no_new_class(saved, tmp_path):
    saved("1", "a.csv")
    labels = ["broken bars", "broken bars", "Broken-bars", "shim -3", "shim 3"]
    saved(["file,label", *(f"a.csv,{label}" for label in labels)], "manifest.csv")
    assert open_dataset(tmp_path).column("label") == ["broken bars"] * 3 + labels[3:]


@pytest.mark.parametrize(
    ("scale", "amps"), [("10,10", 10), ("2,50", 2.5), ("1,00E+01", 10), ("1.000,5", 1000.5)]
)
def test_a_scale_with_a_comma(scale, amps, saved):
    saved(["file;label;scale;rate_hz", f"a.csv;x;{scale};1000"], "manifest.csv")
    recording = read_recording(saved(["ia,ib", "1.0,1.0", "1.0,1.0"], "a.csv"))
    assert (recording.samples == amps).all()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x;1,000;", "in two ways"),
        ("x;1.000;", "in two ways"),
        ("x;10,20;1,2", "in two ways"),
        ("#N/A;;", "a formula's error"),
    ],
)
def test_a_cell_that_a_spreadsheet_left_in_doubt_is_refused(row, message, folder, saved):
    saved(["file;label;scale;channels", f"a.csv;{row}"], "manifest.csv")
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        open_dataset(folder)


def test_dashes_and_unseen_marks_make_no_new_label():
    typed = ["worn-bar", "worn\u2013bar", "Worn - bar", "\u200bworn-bar"]
    assert manifest.one_spelling(typed) == 4 * ["worn-bar"]


def test_a_nameplate_may_be_headed_in_words(folder, saved):
    saved(["file,label,Rated speed (rpm),Rated current (A)", "a.csv,x,1470,12"], "manifest.csv")
    assert open_dataset(folder).entries[0].nameplate == Nameplate(rated_rpm=1470, rated_amps=12)

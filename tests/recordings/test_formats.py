import gzip
import os
import subprocess
import sys
import zipfile
from datetime import datetime, timedelta

import h5py
import nptdms
import numpy as np
import polars as pl
import pytest
import scipy.io
import soundfile
import xlsxwriter
import xlwt

from sideband.errors import InputError
from sideband.recordings import Recording, limits, read_blocks, read_recording, write_recording
from sideband.recordings.formats import SUFFIXES

NAMES = ("ia", "ib", "ic")
TIMES = np.arange(1500) / 1000


def as_csv(x):
    return pl.DataFrame({"t": TIMES, **dict(zip(NAMES, x, strict=True))}).write_csv().encode()


def zipped(path, data):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("run.csv", data)


def workbook(path, x, times=TIMES, sheets=("Run",)):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss.000"}) as book:
        book.add_worksheet("Notes").write_row(0, 0, ["Pump", 7])
        for name in sheets:
            sheet = book.add_worksheet(name)
            sheet.write(0, 0, "Pump 7,\nMarch")
            sheet.write_row(2, 1, ["Time", *NAMES])
            for at, column in enumerate([times, *x]):
                sheet.write_column(3, 1 + at, column)


def old_workbook(path, x):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Run")
    for row, cells in enumerate([["t", *NAMES], *np.c_[TIMES, x.T].tolist()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(path)


def open_document(path, x):
    def row(cells, attributes):
        cells = (f"<table:table-cell {attributes.format(cell)}/>" for cell in cells)
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    rows = row(["t", *NAMES], 'office:value-type="string" office:string-value="{}"')
    for cells in np.c_[TIMES, x.T]:
        rows += row(cells, 'office:value-type="float" office:value="{}"')
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Run">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def hdf5(path, x):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("run/current", data=x, compression="gzip")
        file["run/Fs"] = [[1000.0]]
        file["run/note"] = np.zeros((2000, 1), np.uint16)
        file["run/note"].attrs["MATLAB_class"] = np.bytes_("char")


def tdms(path, x, increments=(1e-3,) * 3):
    channels = [
        nptdms.ChannelObject("run", name, 1000 * row, {"wf_increment": step, "unit_string": "mA"})
        for name, row, step in zip(NAMES, x, increments, strict=True)
    ]
    with nptdms.TdmsWriter(path) as writer:
        writer.write_segment(channels)


def attributes(path, x):
    with h5py.File(path, "w") as file:
        file.attrs["sample_rate"] = 1000
        file["voltage"], file["data/current"] = 99 * x, 1000 * x
        file["voltage"].attrs["units"], file["data/current"].attrs["units"] = "V", "mA"


def described(path, x):
    said = {"wf_increment": 1.0, "wf_xunit_string": "ms", "NI_UnitDescription": "mA"}
    channels = [
        nptdms.ChannelObject("run", f"{name} (motor)", 1000 * row, said)
        for name, row in zip(NAMES, x, strict=True)
    ]
    with nptdms.TdmsWriter(path) as writer:
        writer.write_segment(channels)


def comtrade(path, x):
    channels = [f"{n + 1},I{p},{p},,A,1e-5,0,0,-999999,999999,1,1,P" for n, p in enumerate("ABC")]
    stamp = "01/03/2024,10:00:00.000000"
    lines = ["Süd,1,1999", "3,3A,0D", *channels, "60", "1", "1000,1500", stamp, stamp, "ASCII", "1"]
    path.write_bytes("\r\n".join(lines).encode("latin-1"))
    rows = np.c_[np.arange(1500) + 1, TIMES * 1e6, x.T * 1e5].round()
    np.savetxt(path.with_suffix(".DAT"), rows, "%d", ",")


def stamps():
    return [datetime(2024, 3, 1, 12) + timedelta(milliseconds=n) for n in range(1500)]


WRITERS = {
    "a.csv.gz": lambda path, x: path.write_bytes(gzip.compress(as_csv(x))),
    "a.zip": lambda path, x: zipped(path, as_csv(x)),
    "a.xlsx": workbook,
    "a.xls": old_workbook,
    "a.ods": open_document,
    "text.xls": lambda path, x: path.write_bytes(as_csv(x)),
    "dates.xlsx": lambda path, x: workbook(path, x, stamps()),
    "a.WAV": lambda path, x: soundfile.write(path, x.T, 1000, "DOUBLE"),
    "rows.npy": lambda path, x: np.save(path, np.vstack([TIMES, x])),
    "columns.npy": lambda path, x: np.save(path, np.c_[TIMES, x.T]),
    "fields.npy": lambda path, x: np.save(path, np.rec.fromarrays([TIMES, *x], names="t,ia,ib,ic")),
    "a.npz": lambda path, x: np.savez_compressed(path, i=x, fs=1000, about=np.array({}, object)),
    "vectors.mat": lambda path, x: scipy.io.savemat(
        path,
        {
            "Ic": x[2],
            "Va": 99 * x[0],
            "Ia": x[0],
            "Ib": x[1],
            "time": TIMES,
            "who": "x",
            "shake": x[0, :99],
        },
    ),
    "structure.mat": lambda path, x: scipy.io.savemat(
        path, {"run": {"data": x.T, "dt": 1e-3, "gains": [1, 2, 3]}}, do_compression=True
    ),
    "matrices.mat": lambda path, x: scipy.io.savemat(
        path, {"timestamps": TIMES, "Vabc": 99 * x.T, "current_mA": 1000 * x.T}
    ),
    "signals.mat": lambda path, x: scipy.io.savemat(
        path,
        {
            name: {"data": 1000 * row, "YUnits": "mA", "XInc": 1e-3}
            for name, row in zip(("Va", *NAMES), (99 * x[0], *x), strict=True)
        },
    ),
    "units.npz": lambda path, x: np.savez(path, data=1000 * x, fs=1000, units="mA"),
    "v73.mat": hdf5,
    "attributes.h5": attributes,
    "described.tdms": described,
    "text times.parquet": lambda path, x: pl.DataFrame(
        {"at": list(map(str, stamps())), **dict(zip(NAMES, x, strict=True))}
    ).write_parquet(path),
    "a.tdms": tdms,
    "a.cfg": comtrade,
    "a.parquet": lambda path, x: pl.DataFrame(
        {"at": stamps(), "motor": "m", **dict(zip(NAMES, x, strict=True))}
    ).write_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_rate_and_the_amperes(name, tmp_path, currents):
    WRITERS[name](tmp_path / name, currents())
    before = set(tmp_path.iterdir())
    recording = read_recording(tmp_path / name)
    assert (recording.rate_hz, recording.unit) == (1000, "A")
    np.testing.assert_allclose(recording.samples, currents(), atol=1e-9)
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "text.xls"])
def test_a_file_cut_in_half_is_refused_or_told(name, tmp_path, currents, caplog):
    path = tmp_path / name
    WRITERS[name](path, currents())
    victim = path.with_suffix(".DAT") if name == "a.cfg" else path
    os.truncate(victim, victim.stat().st_size // 2)
    try:
        read_recording(path)
    except InputError as error:
        assert name in str(error)
    else:
        assert "cut off" in caplog.text


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_noise_is_refused_in_any_format(suffix, tmp_path):
    path = tmp_path / f"noise{suffix}"
    path.write_bytes(np.random.default_rng(1).bytes(5000))
    with pytest.raises(InputError, match="noise"):
        read_recording(path, 1000)


def test_flac_gives_fractions_of_full_scale(tmp_path, currents):
    soundfile.write(tmp_path / "a.flac", currents().T / 4, 1000, "PCM_24")
    recording = read_recording(tmp_path / "a.flac", scale=4)
    assert recording.rate_hz == 1000
    np.testing.assert_allclose(recording.samples, currents(), atol=1e-6)


def test_column_numbers_in_a_sheet_are_no_sample(tmp_path, currents):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for column, samples in enumerate(currents()):
            sheet.write_column(0, column, [column, *samples])
    np.testing.assert_array_equal(read_recording(tmp_path / "a.xlsx", 1000).samples, currents())


def test_variables_and_sheets_are_listed_and_chosen(tmp_path, currents):
    scipy.io.savemat(tmp_path / "a.mat", {"before": currents(seed=1).T, "after": currents().T})
    workbook(tmp_path / "a.xlsx", currents(), sheets=("before", "after"))
    for path in (tmp_path / "a.mat", tmp_path / "a.xlsx"):
        with pytest.raises(InputError, match=r"Found: before, after\. Choose with --variable"):
            read_recording(path, 1000)
        np.testing.assert_allclose(read_recording(path, 1000, variable="After").samples, currents())


def test_channels_at_different_rates_are_not_mixed(tmp_path, currents):
    tdms(tmp_path / "a.tdms", currents(), (1e-3, 1e-3, 5e-4))
    with pytest.raises(InputError, match="ic at 2000 Hz"):
        read_recording(tmp_path / "a.tdms")
    assert read_recording(tmp_path / "a.tdms", channels="ic").rate_hz == 2000


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (lambda x: {"Vabc": x.T}, "voltages and no current"),
        (lambda x: {"new": {"ia": x[0]}, "old": {"ia": x[1]}}, "Found: new.ia, old.ia"),
    ],
)
def test_voltages_and_other_runs_are_no_phases(variables, message, tmp_path, currents):
    scipy.io.savemat(tmp_path / "a.mat", variables(currents()))
    with pytest.raises(InputError, match=message):
        read_recording(tmp_path / "a.mat", 1000)


def test_a_gap_in_comtrades_sample_numbers_is_named(tmp_path, currents):
    comtrade(tmp_path / "a.cfg", currents())
    rows = np.loadtxt(tmp_path / "a.DAT", delimiter=",")
    rows[700:, 0] += 50
    np.savetxt(tmp_path / "a.DAT", rows, "%d", ",")
    with pytest.raises(InputError, match="sample 701: a gap"):
        read_recording(tmp_path / "a.cfg")


def test_nan_in_an_array_is_named(tmp_path, currents):
    samples = currents()
    samples[1, 77] = np.nan
    np.save(tmp_path / "a.npy", samples)
    with pytest.raises(InputError, match=r"sample 78: column 2 \(ib\) holds 'nan'"):
        read_recording(tmp_path / "a.npy", 1000)


ZEROS = np.zeros((3, 800_000))
SWELLING = {
    "a.gz": lambda path: path.write_bytes(gzip.compress(b"1,2,3\n" * 800_000)),
    "a.zip": lambda path: zipped(path, b"1,2,3\n" * 800_000),
    "a.npz": lambda path: np.savez_compressed(path, ZEROS),
    "a.mat": lambda path: scipy.io.savemat(path, {"s": {"x": ZEROS}}, do_compression=True),
    "a.h5": lambda path: hdf5(path, ZEROS),
    "a.parquet": lambda path: pl.DataFrame(np.zeros(3_000_000)).write_parquet(path),
}


@pytest.mark.parametrize("name", SWELLING)
def test_a_file_that_swells_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNCHECKED_BYTES", 1 << 20)
    SWELLING[name](tmp_path / name)
    with pytest.raises(InputError, match="unpacks to more than 200 times"):
        read_recording(tmp_path / name, 1000)


def test_a_stray_cell_far_away_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("ZZ900000", 1)
    with pytest.raises(InputError, match="reaches cell ZZ900000"):
        read_recording(tmp_path / "a.xlsx")


def test_too_many_values_are_refused(tmp_path, currents, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 4000)
    (tmp_path / "a.csv").write_bytes(as_csv(currents()))
    with pytest.raises(InputError, match="at most 4,000 are read at once"):
        read_recording(tmp_path / "a.csv")
    with pytest.raises(InputError, match="at most 4,000 are read at once"):
        list(read_blocks(tmp_path / "a.csv", seconds=3600))


@pytest.mark.parametrize("name", ["a.npz", "a.csv"])
def test_what_is_written_is_read_back_exactly(name, tmp_path, currents):
    written = Recording(currents() / 3, 10_000, ("u", "v", "w"), "A", "virtual")
    write_recording(tmp_path / name, written)
    read = read_recording(tmp_path / name)
    assert (read.rate_hz, read.channel_names, read.source) == (10_000, ("u", "v", "w"), "virtual")
    np.testing.assert_array_equal(read.samples, written.samples)


def test_a_later_format_of_ours_is_refused(tmp_path):
    np.savez(tmp_path / "a.npz", sideband_format=2)
    with pytest.raises(InputError, match="format 2"):
        read_recording(tmp_path / "a.npz")


def test_reading_and_resampling_a_csv_loads_no_other_formats_library(tmp_path, currents):
    (tmp_path / "a.csv").write_bytes(as_csv(currents()))
    code = (
        "import sys; from sideband.recordings import *; resample(read_recording(sys.argv[1]), 800);"
        "print(*{'scipy', 'h5py', 'pandas', 'matplotlib', 'soundfile'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.csv"]).strip()


@pytest.mark.parametrize("stated_bytes", [0, 6000])
def test_a_wav_whose_header_was_never_finished_is_read_whole(
    stated_bytes, tmp_path, currents, caplog
):
    path = tmp_path / "a.wav"
    soundfile.write(path, currents().T / 4, 1000, "PCM_24")
    data = bytearray(path.read_bytes())
    data[4:8], data[40:44] = ((stated_bytes + n).to_bytes(4, "little") for n in (36, 0))
    path.write_bytes(data)
    np.testing.assert_allclose(read_recording(path, scale=4).samples, currents(), atol=1e-6)
    assert "never finished" in caplog.text


@pytest.mark.parametrize("trailer", [b"LIST\4\0\0\0INFO", b"TAGpump 3" + bytes(119), bytes(512)])
def test_what_follows_a_wavs_samples_is_not_read(trailer, tmp_path, currents):
    path = tmp_path / "a.wav"
    soundfile.write(path, currents().T / 4, 1000, "PCM_24")
    path.write_bytes(path.read_bytes() + trailer)
    np.testing.assert_allclose(read_recording(path, scale=4).samples, currents(), atol=1e-6)


def test_a_wav_has_no_column_of_times(tmp_path):
    samples = np.c_[np.linspace(0, 0.1, 500), np.linspace(0.5, 0.4, 500)]
    soundfile.write(tmp_path / "a.wav", samples, 1_000_000, "DOUBLE")
    np.testing.assert_array_equal(read_recording(tmp_path / "a.wav").samples, samples.T)


@pytest.mark.parametrize("name", ["Amps", "Motor Amps"])
def test_a_tdms_channel_called_amps_has_the_unit_that_it_states(name, tmp_path, currents):
    channel = nptdms.ChannelObject("run", name, currents()[0], {"unit_string": "mA"})
    with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([channel])
    samples = read_recording(tmp_path / "a.tdms", 1000).samples
    np.testing.assert_allclose(samples, currents()[:1] / 1000)


DESCRIBED = {
    "names beside a matrix": lambda x: {
        "data": np.r_[x[::-1], 1000 * x],
        "names": np.array(["Va", "Vb", "Vc", *NAMES], object),
        "units": np.array(3 * ["V"] + 3 * ["mA"], object),
        "fs": 1000,
    },
    "Simulink labels": lambda x: {
        "scope": {
            "time": TIMES,
            "signals": [{"values": 9 * x.T, "label": "Vabc"}, {"values": x.T, "label": "Iabc"}],
        }
    },
    "Simulink's tout": lambda x: {"tout": TIMES, "Iabc": x.T},
    "catman headers": lambda x: {
        f"Channel_{n}_{part}": value
        for n, (name, data) in enumerate(zip(("Time", *NAMES), (TIMES, *1000 * x), strict=True))
        for part, value in [
            ("Data", data),
            ("Header", {"SignalName": name, "Unit": "mA" if n else "s"}),
        ]
    },
    "a scope's counts": lambda x: {
        "wave": {"Data": np.rint((x - 1) * 1e5).astype(int), "YInc": 1e-5, "YOrg": 1, "XInc": 1e-3}
    },
}


@pytest.mark.parametrize("name", DESCRIBED)
def test_arrays_are_read_by_what_stands_beside_them(name, tmp_path, currents):
    scipy.io.savemat(tmp_path / "run.mat", DESCRIBED[name](currents()))
    recording = read_recording(tmp_path / "run.mat")
    assert (recording.rate_hz, recording.unit) == (1000, "A")
    np.testing.assert_allclose(recording.samples, currents(), atol=1e-9)


def test_a_matrix_of_vibration_is_not_in_amperes(tmp_path, currents):
    np.savez(tmp_path / "run.npz", vibration=currents(), fs=1000)
    assert read_recording(tmp_path / "run.npz").unit == "unknown units"

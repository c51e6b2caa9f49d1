"""Tables as instruments, people and spreadsheets write them. All are made up here."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from sideband.errors import InputError, TimingError
from sideband.recordings import read_blocks, read_past_gaps, read_recording
from sideband.recordings.formats import _breaks, text

ABC = "{a:.5f},{b:.5f},{c:.5f}"
TABS = ABC.replace(",", "\t")
MILLI = "{ma},{mb},{mc}"
TIMED = "{t:.3f}," + ABC


def table(head, row, samples, rate_hz=1000.0):
    start = datetime(2024, 3, 1, 23, 59, 59, 500_000)
    rows = []
    for n, (a, b, c) in enumerate(samples.T):
        t = n / rate_hz
        when = start + timedelta(seconds=t)
        times = {"n": n, "t": t, "ms": t * 1e3, "us": t * 1e6, "epoch": 1.7e9 + t, "when": when}
        others = {
            "days": 45000.5 + t / 86400,
            "hours": t / 3600,
            "ma": a * 1e3,
            "mb": b * 1e3,
            "mc": c * 1e3,
            "v": 325 * np.cos(377 * t),
        }
        rows.append(row.format(a=a, b=b, c=c, milli=when.microsecond // 1000, **times, **others))
    return head.splitlines() + rows


LAYOUTS = {
    "plain": ("time,ia,ib,ic", TIMED),
    "no header": ("", TIMED),
    "reversed": ("ic,ib,ia,time", "{c},{b},{a},{t}"),
    "time last, no header": ("", ABC + ",{t}"),
    "units row": ("t,R,Y,B\nms,A,A,A", "{ms:.0f}," + ABC),
    "dashes for units": ("time,ia,ib,ic\n-,-,-,-", TIMED),
    "units in brackets": ("Time [µs],I1 [mA],I2 [mA],I3 [mA]", "{us:.0f},{ma},{mb},{mc}"),
    "units as suffixes": ("time_ms,ia_mA,ib_mA,ic_mA", "{ms:g},{ma},{mb},{mc}"),
    "units after a slash": ("t / ms,IU / A,IV / A,IW / A", "{ms:g}," + ABC),
    "letters that are units": ("t,U,V,W", TIMED),
    "a motor's terminals": ("t,U1,V1,W1", TIMED),
    "currents at the terminals": ("t,U_U1,I_U1,I_V1,I_W1", "{t},{v}," + ABC),
    "phases that look like seconds": ("t,I (R),I (S),I (T)", TIMED),
    "phases that look like volts": ("t,I (U),I (V),I (W)", TIMED),
    "a time that is called current": ("current_time,x,y,z", TIMED),
    "phases in brackets": ("t,Current (A),Current (B),Current (C)", TIMED),
    "phases as suffixes": ("t,Phase A,Phase B,Phase C", TIMED),
    "voltages": ("t,Va,Vb,Vc,Ia,Ib,Ic,In", "{t},{v},{v},{v}," + ABC + ",0.1"),
    "voltage by unit": ("t,CH1,CH2,CH3,CH4\ns,V,A,A,A", "{t},{v}," + ABC),
    "other quantities": ("t,x1,x2,x3,Speed,Torque", TIMED + ",1715,{v}"),
    "index and time": ("Sample,Time,L1,L2,L3", "{n}," + TIMED),
    "index and time, no header": ("", "{n}," + TIMED),
    "a running total": ("t,x,y,z,Wh", TIMED + ",{us}"),
    "spice": ("time\tV(a)\tI(La)\tI(Lb)\tI(Lc)", "{t}\t{v}\t" + TABS),
    "spreadsheet days": ("Time,ia,ib,ic", "{days:.12f}," + ABC),
    "thousands": ("t (ms),ia,ib,ic", '"{ms:,.1f}",' + ABC),
    "increment in the header": ("CH1(A),CH2(A),CH3(A),t0 = -1s, tInc = 0.001s,", ABC + ",,"),
    "times before the samples": ("t,ia,ib,ic\n-0.002,,,\n-0.001,,,", TIMED),
    "pandas": (",time,ia,ib,ic", "{n}," + TIMED),
    "pandas array": ("0,1,2,3", TIMED),
    "numpy": ("# time ia ib ic", "{t:.18e} {a:.18e} {b:.18e} {c:.18e}"),
    "aligned": ("  Time (s)   Ia (A)   Ib (A)   Ic (A)", "{t:10.3f} {a:10.5f} {b:10.5f} {c:10.5f}"),
    "padded": ("time , ia , ib , ic", "{t:.3f} , {a} , {b} , {c} "),
    "bars": ("time|ia|ib|ic", TIMED.replace(",", "|")),
    "quoted, as R writes": ('"t" "ia" "ib" "ic"\n"s" "mA" "mA" "mA"', "{t} {ma} {mb} {mc}"),
    "quoted": ('"time","ia","ib","ic"', '"{t}","{a}","{b}","{c}"'),
    "trailing separator": ("time,ia,ib,ic,", TIMED + ","),
    "comments": ("time,ia,ib,ic,note", TIMED + ",running at 1.5 kW"),
    "epoch": ("timestamp,ia,ib,ic", "{epoch:.6f}," + ABC),
    "epoch in ms": ("timestamp,ia,ib,ic", "1700000{n:06}," + ABC),
    "iso past midnight": ("stamp,ia,ib,ic", "{when:%Y-%m-%dT%H:%M:%S.%f}Z," + ABC),
    "american": ("Time,ia,ib,ic", "{when:%m/%d/%Y %I:%M:%S.%f %p}," + ABC),
    "date apart": ("Date\tTime\tia\tib\tic", "{when:%d.%m.%Y\t%H:%M:%S,%f}\t" + TABS),
    "date apart, by spaces": ("", "{when:%Y-%m-%d %H:%M:%S.%f} {a} {b} {c}"),
    "minutes and seconds": ("Time,ia,ib,ic", "{when:%M:%S.%f}," + ABC),
    "whole seconds": ("Time,ia,ib,ic", "{when:%H:%M:%S}," + ABC),
    "logger": (
        'Vendor,"Acme"\nSampling interval,1ms\nTotal data points,1500\nAMP settings\n'
        "CH,Signal,Input,Range,Span\nCH1,a,DC,10,5\nCH2,b,DC,10,5\nData\n"
        "Number,Date&Time,ms,CH1,CH2,CH3,Alarm\nNO.,Time,ms,A,A,A,A1234",
        "{n},{when:%Y/%m/%d %H:%M:%S},{milli}," + ABC + ",LLLL",
    ),
    "rate in a comment": ("# fs = 1 kHz, gain = 2\nia,ib,ic", ABC),
    "rate above no header": ("Sample Rate (Hz),1000", ABC),
    "grouped rate": ("Sample rate: 1,000 S/s\nia\tib\tic", TABS),
    "rate with a unit cell": ("SampleRate,1,kSa/s\nPoints,1500\nia,ib,ic", ABC),
    "start and increment": ("X,CH1,CH2,CH3,Start,Increment,\nSequence,A,A,A,-1,1e-3", "{n}," + ABC),
    "settings above columns": (
        '"TraceName","CH1","CH2","CH3"\n"BlockSize",1500,1500,1500\n"VUnit","A","A","A"\n'
        '"HResolution",1.0E-03,1.0E-03,1.0E-03\n"HUnit","s","s","s"\n"Time","1:02:03","1:02:03",""',
        "," + ABC,
    ),
    "scope": (
        "Model,XS100\nFirmware,1.2\n\nHorizontal Units,s,,\nSample Interval,0.001,,\n"
        "Record Length,1500,,\nVertical Units,A,A,A\nVertical Scale,1,1,1\n,,,\nLabel,,,\n"
        "TIME,CH1,CH2,CH3",
        "{t:.4e}," + ABC,
    ),
    "numbered channels": ("x-axis,1,2,3\nsecond,Ampere,Ampere,Ampere", "{t:+.6E}," + ABC),
    "numbered channels, no units": ("x-axis,1,2,3", "{t:+.6E}," + ABC),
    "title": ("Pump 7, 12 March 2024\n\n,Stator,,\ntime,ia,ib,ic", TIMED),
    "long preamble": ("".join(f"Setting {n},{n}.5\n" for n in range(900)) + "t,a,b,c", TIMED),
    "settings one cell wider than the table": (
        '"INTERVAL",1E-03\n"HORZ_UNITS","S"\n"VERT_UNITS","S","mA","mA","mA"\n'
        '"SIGNAL","X-Axis","ACH 1","ACH 2","ACH 3"\n"DATA"',
        "{t}," + MILLI,
    ),
    "wider settings, no times": (
        '"TraceName","CH1","CH2","CH3"\n"HUnit","s","s","s"\n"VUnit","mA","mA","mA"\n'
        '"HResolution",1E-03,1E-03,1E-03\n"Date","2024/03/01","2024/03/01","2024/03/01"',
        MILLI,
    ),
    "numeric settings just above": ("fs,1000\nName,CH1,CH2,CH3\nMax,2.1,2.1,2.1", "," + ABC),
    "measurements above": (
        "Units:(mA)\n,CH1,CH2,CH3\nPeriod:,16 ms,17 ms,16 ms\nTime interval:,1.00mS,1.00mS,1.00mS",
        "{n}," + MILLI,
    ),
    "one unit for all, no times": ("fs,1000\nUnit,mA\nia,ib,ic", MILLI),
    "a unit for each in one cell": (
        "Vertical Units,CH1:V CH2:A CH3:A CH4:A\nSecond,CH1,CH2,CH3,CH4",
        "{t},{v}," + ABC,
    ),
    "units above the names": ("s,mA,mA,mA\nt,Ia,Ib,Ic", "{t}," + MILLI),
    "units joined to the names": ("timeMs,IamA,IbmA,IcmA", "{ms:.1f}," + MILLI),
    "units in every row": ("t,Ia,Ib,Ic", "{t:.3f} s,{ma:.2f} mA,{mb:.2f} mA,{mc:.2f} mA"),
    "a class that looks like a unit": ("t,ia,ib,ic,fault", TIMED + ",S"),
    "units however they are set off": ("t..ms.,Ia_mA_,Ib <mA>,Ic (mAAC)", "{ms:.1f}," + MILLI),
    "units amid the names": ("t,I (mA) L1,I (mA) L2,I (mA) L3", "{t}," + MILLI),
    "printed lists": ("fs=1000", "[{a}, {b}, {c}]"),
    "printed frames": ("fs=1000", "${a} {b} {c};"),
    "json lines": ("", '{{"t": {t}, "ia": {a}, "ib": {b}, "ic": {c}}}'),
    "names in every row": ("fs=1000", "V:{v:.1f},Ic:{c:.5f},Ia:{a:.5f},Ib:{b:.5f}"),
    "names and units in every row": ("fs = 1000", "Ia = {ma} mA Ib = {mb} mA Ic = {mc} mA"),
    "the interval's unit apart": ("Sample interval: 1\nTime unit: ms\nia,ib,ic", ABC),
    "units attached": ("t,ia,ib,ic", "{t:.3f}s,{a}A,{mb:.2f}mA,{mc:.6e} mA"),
    "a unit on one phase": ("t,ia,ib,ic", TIMED + " A"),
    "names and units attached": ("fs=1kHz", "Ia={ma:.2f}mA Ib={mb:.2f}mA Ic={mc:.2f}mA"),
    "prefixes attached": ("Time\tY0\tY1\tY2", "{ms:.0f}m\t{ma:.2f}m\t{mb:.2f}m\t{c}"),
    "signs set off": ("t,ia,ib,ic", "{t},{a:=+10.5f},{b:=+10.5f},{c:=+10.5f}"),
    "a block for each channel": (
        "Vertical Units,V,," + "Vertical Units,mA,," * 3 + "\nX,CH1,,X,CH2,,X,CH3,,X,CH4",
        "{t},{v},,{t},{ma},,{t},{mb},,{t},{mc}",
    ),
    "units joined to channels": ("Time(s),CH1V,CH2A,CH3A,CH4A", "{t},{v}," + ABC),
    "a logger's units and flags": ("Time,U1-1[A],U1-2[A],U1-3[A],ALM-1,Event", TIMED + ",0,0"),
    "merged headings": (
        "Pump 7\nTime (ms),Voltage (V),,,Current (mA),,\n,L1,L2,L3,L1,L2,L3",
        "{ms:g},{v},{v},{v}," + MILLI,
    ),
    "one merged heading": (",Current [mA],,\nt,A,B,C", "{t}," + MILLI),
    "a title with a unit": ("Sampled at 1 ms,Range 5000 mA\nt,ia,ib,ic", TIMED),
    "remarks under the units": ("t,a,b,c\nms,mA,mA,mA\nclock,x,y,z", "{ms:.1f}," + MILLI),
    "headings on two lines": ('"t\n(ms)","Ia\n(mA)","Ib\n(mA)","Ic\n(mA)"', "{ms:.1f}," + MILLI),
    "no heading over the row numbers": ('"t","Ia_mA","Ib_mA","Ic_mA"', '"{n}",{t},' + MILLI),
    "no heading over the times": ("Va,Ia (mA),Ib (mA),Ic (mA)", "{t},{v}," + MILLI),
    "no heading over a flag": ("t,Ia (mA),Ib (mA),Ic (mA)", "{t}," + MILLI + ",0"),
    "a title one cell short": ("Pump 7,motor current,March", TIMED),
    "each row in one cell": ('"time,ia,ib,ic"', f'"{TIMED}"'),
    "a port's rate beside the samples'": ("Rate: 115200\nInterval: 10\nfs: 1k\nia,ib,ic", ABC),
    "a clock's period": ("#CLOCK=0.001000S\n#SIZE=3000", ABC),
    "a rate in a sentence": ("Sample Rate: 1000 Hz. Values are linear.", ABC),
    "hours": ("Time (h),ia,ib,ic", "{hours}," + ABC),
    "sampling": ("SAMPLING,1kS/s\nI1,I2,I3", ABC),
    "lvm": (
        "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\n\nChannels\t3\t\t\n"
        "Samples\t1500\t1500\t1500\nY_Unit_Label\tAmps\tAmps\tAmps\nX0\t0\t0\t0\n"
        "Delta_X\t0.001\t0.001\t0.001\n***End_of_Header***\nX_Value\tai0\tai1\tai2\tComment",
        "\t" + TABS,
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_table_is_found_by_its_shape(name, saved, currents):
    recording = read_recording(saved(table(*LAYOUTS[name], currents(3000))))
    assert (recording.rate_hz, recording.unit) == (1000, "A")
    np.testing.assert_allclose(recording.samples, currents(3000), atol=1e-9)


def german(content):
    return content.replace(",", ";").replace(".", ",")


RESAVED = {
    "crlf": lambda s: s.replace("\n", "\r\n"),
    "cr": lambda s: s.replace("\n", "\r"),
    "cr cr lf": lambda s: s.replace("\n", "\r\r\n"),
    "double spaced": lambda s: s.replace("\n", "\n\n"),
    "no last line end": str.rstrip,
    "empty rows at the end": lambda s: s + ",,,\n,,,\n\n \n",
    "padded with zeros": lambda s: s + "\0" * 300,
    "decimal commas": german,
    "decimal commas and tabs": lambda s: german(s).replace(";", "\t"),
    "decimal commas and spaces": lambda s: german(s).replace(";", " "),
    "decimal commas in quotes": lambda s: "".join(
        '"' + german(line).replace(";", '","') + '"\n' for line in s.splitlines()
    ),
    "separator line": lambda s: "sep=;\n" + german(s),
    "typographic minus": lambda s: s.replace("-", "−"),
    "full-width digits": lambda s: s.replace("0.000,", "０．０００,", 1),
    "comment": lambda s: s.replace("\n1.000,", "\n# marker\n1.000,"),
    "footer": lambda s: s + "Total,1,2,3\nEnd of data\n",
}


@pytest.mark.parametrize("name", RESAVED)
def test_a_file_saved_another_way_gives_the_same_samples(name, saved, currents):
    content = "\n".join(table("time,ia,ib,ic", TIMED, currents())) + "\n"
    recording = read_recording(saved(RESAVED[name](content)))
    assert recording.rate_hz == 1000
    np.testing.assert_array_equal(recording.samples, currents())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("head", ["t (µs),Ström 1,Ström 2,Ström 3", ""])
def test_encodings(encoding, head, saved, currents):
    lines = table(head, "{us:.0f}," + ABC if head else TIMED, currents(6000))
    recording = read_recording(saved(lines, encoding=encoding))
    assert (recording.rate_hz, recording.channel_names[0]) == (1000, "Ström 1" if head else "ia")
    np.testing.assert_array_equal(recording.samples, currents(6000))


@pytest.mark.parametrize("head", ["", "Strom"])
def test_one_column_with_decimal_commas_is_not_two(head, saved, currents):
    lines = [german(line) for line in table(head, "{a:.5f}", currents())]
    np.testing.assert_array_equal(read_recording(saved(lines), 1000).samples, currents()[:1])


def test_an_index_beside_counts_is_not_a_decimal_comma(saved):
    counts = np.random.default_rng(0).integers(100, 4000, 500)
    recording = read_recording(saved([f"{n},{c}" for n, c in enumerate(counts)]), 1000)
    np.testing.assert_array_equal(recording.samples, [counts])


@pytest.mark.parametrize(
    ("rate_hz", "form"),
    [
        (12800, ".4f"),
        (1024, ".3f"),
        (7680, ".4f"),
        (10000, ".3f"),
        (3000, ".6f"),
        (12800, ".5g"),
        (5000, ".2E"),
        (6250, ".3E"),
    ],
)
def test_rounded_times_give_the_true_rate(rate_hz, form, saved, currents):
    samples = currents(2 * rate_hz, rate_hz)
    lines = [f"{n / rate_hz:{form}},{a}" for n, a in enumerate(samples[0])]
    assert read_recording(saved(["time,ia", *lines])).rate_hz == rate_hz


def changed(line, content):
    return lambda lines: [*lines[: line - 1], *content, *lines[line:]]


FAULTS = {
    "line 701: a gap": changed(701, []),
    "line 300: a gap": lambda lines: lines[:299] + lines[900:],
    "line 702: a repeated row": lambda lines: lines[:701] + lines[700:],
    "line 1502: time runs backwards": lambda lines: lines + lines[1:],
    "uneven steps": lambda lines: [x for n, x in enumerate(lines) if n < 700 or n % 3],
    r"line 701: column 3 \(ib\) is empty": changed(701, ["0.699,1.0,,1.0"]),
    "line 701: .* holds 'NaN'": changed(701, ["0.699,1.0,NaN,1.0"]),
    "line 2: .* holds '#DIV/0!'": changed(2, ["0.000,#DIV/0!,1.0,1.0"]),
    "line 4: .* holds 'ERROR'": changed(4, ["ERROR"]),
    "line 5: .* holds 'OVER'": changed(5, ["0.003,OVER,OVER,OVER"]),
    "line 701 is ragged: it has 3 cells": changed(701, ["0.699,1.0,1.0"]),
    "line 701 is ragged: it has 5 cells": changed(701, ["0.699,1,5,1.0,1.0"]),
    "line 701: .* overload": changed(701, ["0.699,1.0,9.9e37,1.0"]),
    r"line 2: column 4 \(ic\) is empty": lambda lines: (
        lines[:1] + [line.rpartition(",")[0] + "," for line in lines[1:]]
    ),
    "line 3: time runs backwards": lambda lines: lines[:1] + lines[:0:-1],
    "column 1 mixes text with numbers": lambda lines: [
        x.replace(",", " -> ", 1) for x in lines[1:]
    ],
    "mixes text with numbers, as in .b'": lambda lines: [f"b'{x[6:]}'" for x in lines[1:]],
    "rows take turns, between Ia, Ib, Ic": lambda lines: [
        f"I{phase}: {value}"
        for line in lines[1:]
        for phase, value in zip("abc", line.split(",")[1:], strict=True)
    ],
    "column 1 changes its unit, between A and mA": lambda lines: [
        f"{line[-4:]},{'mA' if line[-1] < '5' else 'A'}" for line in lines[1:]
    ],
    "no table of numbers": lambda lines: lines[:1],
    "a line of over 64 kB": lambda lines: [",".join(lines * 4)] * 40,
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_line(message, saved, currents):
    with pytest.raises(InputError, match=f"run.csv: .*{message}"):
        read_recording(saved(FAULTS[message](table("time,ia,ib,ic", TIMED, currents()))))


def test_every_tenth_row_missing_is_not_a_slower_rate(saved, currents):
    lines = table("time,ia,ib,ic", "{t:.6f}," + ABC, currents())
    with pytest.raises(TimingError, match="a gap"):
        read_recording(saved([line for n, line in enumerate(lines) if n % 10 != 5]))


def test_a_rate_that_shifts_by_a_hundredth_is_uneven(saved, currents):
    times = np.cumsum(np.where(np.arange(1500) < 700, 1e-3, 1.01e-3))
    with pytest.raises(InputError, match="uneven steps"):
        read_recording(saved(["t,ia", *map("{},{}".format, times, currents()[0])]))


def test_slight_jitter_is_read_and_told(saved, currents, caplog):
    times = np.arange(1500) * 1000 + np.random.default_rng(0).integers(0, 100, 1500)
    path = saved(["micros,ia", *map("{},{}".format, times, currents()[0])])
    assert read_recording(path).rate_hz == 1000
    assert "jitters" in caplog.text


def test_a_gap_in_an_index_is_named(saved, currents):
    lines = table("Sample,ia,ib,ic", "{n}," + ABC, currents())
    with pytest.raises(InputError, match="line 900: a gap"):
        read_recording(saved(lines[:899] + lines[905:]), 1000)


@pytest.mark.parametrize("lost", [2, 9, 20])
def test_a_cut_off_last_line_is_left_out_and_told(lost, saved, currents, caplog):
    content = "\n".join(table("time,ia,ib,ic", TIMED, currents()))
    np.testing.assert_array_equal(
        read_recording(saved(content[:-lost])).samples, currents()[:, :-1]
    )
    assert "line 1501" in caplog.text


def test_a_repeated_header_is_passed_only_where_times_vouch_for_the_join(saved, currents):
    lines = table("time,ia,ib,ic", TIMED, currents())
    recording = read_recording(saved([*lines[:800], "", "Segment,2", lines[0], *lines[800:]]))
    np.testing.assert_array_equal(recording.samples, currents())
    lines = table("ia,ib,ic", ABC, currents())
    with pytest.raises(InputError, match="line 1502: a second table"):
        read_recording(saved(lines + lines), 1000)


def test_empty_rows_without_times_are_a_gap(saved, currents):
    lines = table("ia,ib,ic", ABC, currents())
    with pytest.raises(InputError, match="line 801: a gap of 5 empty rows"):
        read_recording(saved(lines[:800] + [",,"] * 5 + lines[805:]), 1000)


@pytest.mark.parametrize(("row", "empty"), [(ABC, ",,"), ("{a}", ""), ("{a}", '""')])
def test_a_lost_sample_is_not_joined_up(row, empty, saved, currents):
    with pytest.raises(TimingError, match="line 801 is empty"):
        read_recording(saved(changed(801, [empty])(table("", row, currents()))), 1000)


def test_spacing_without_times_is_passed_over(saved, currents):
    lines = table("ia,ib,ic", ABC, currents())
    recording = read_recording(saved([*lines[:800], "", *lines[800:]]), 1000)
    np.testing.assert_array_equal(recording.samples, currents())
    recording = read_recording(saved("\n\n".join(table("ia", "{a}", currents()))), 1000)
    np.testing.assert_array_equal(recording.samples, currents()[:1])


@pytest.mark.parametrize("empty", ["", '""'])
def test_an_empty_first_cell_is_told(empty, saved, currents, caplog):
    recording = read_recording(saved(["ia", empty, *table("", "{a}", currents())]), 1000)
    np.testing.assert_array_equal(recording.samples, currents()[:1])
    assert "line 2 is empty" in caplog.text


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("counts", [False, True])
def test_column_numbers_are_no_sample(channels, counts, saved, currents):
    samples = currents()[:channels, 1:]
    samples = (samples * 500 + 2048).astype(int) if counts else samples
    lines = [",".join(map(str, row)) for row in [range(channels), *samples.T]]
    np.testing.assert_array_equal(read_recording(saved(lines), 1000).samples, samples)


def test_a_heading_of_zero_is_no_sample_of_a_noisy_wave_that_it_fits(saved):
    noise = np.random.default_rng(0).normal(0, 0.01, 499)
    samples = (np.sin(0.377 * np.arange(1, 500)) + noise).round(5)
    recording = read_recording(saved(["0", *map("{:g}".format, samples)]), 1000)
    np.testing.assert_array_equal(recording.samples, [samples])


@pytest.mark.parametrize("row", [ABC, "{a}", TIMED])
@pytest.mark.parametrize("between", [[""], [",,", "Mean,Mean,Mean"]])
def test_sums_under_an_empty_row_are_no_samples(row, between, saved, currents, caplog):
    sums = [row.format(t=0.75, a=value, b=value, c=value) for value in (0.001, 1.414)]
    samples = read_recording(saved(table("", row, currents()) + between + sums), 1000).samples
    np.testing.assert_array_equal(samples, currents()[: 1 if row == "{a}" else 3])
    assert "left out the end from line 150" in caplog.text


@pytest.mark.parametrize("row", [ABC, "{a}"])
def test_sums_right_under_the_samples_are_no_samples(row, saved, currents, caplog):
    sums = np.c_[currents().std(axis=1), currents().max(axis=1)].round(3)
    samples = read_recording(saved(table("", row, np.c_[currents(), sums])), 1000).samples
    np.testing.assert_array_equal(samples, currents()[: row.count("{")])
    assert "left out the end from line 1501" in caplog.text


def test_samples_under_an_empty_row_are_kept(saved, currents):
    lines = table("", ABC, currents())
    recording = read_recording(saved([*lines[:-2], "", *lines[-2:]]), 1000)
    np.testing.assert_array_equal(recording.samples, currents())


def test_a_meter_may_change_its_prefix(saved, currents):
    cells = [f"{a} A" if abs(a) > 1 else f"{a * 1e3:.2f} mA" for a in currents()[0]]
    np.testing.assert_allclose(read_recording(saved(cells), 1000).samples, currents()[:1])


@pytest.mark.parametrize("row", [ABC, "Ia:{a} Ib:{b} Ic:{c}"])
@pytest.mark.parametrize("stamp", ["12:00:{:06.3f} -> ", "[2024-03-01 12:00:{:06.3f}] "])
def test_a_terminals_late_stamps_give_the_rate_and_show_a_gap(row, stamp, saved, currents):
    rows = table("", row, currents(6000))
    lines = [stamp.format(n // 33 * 0.033 + n // 33 % 5 * 0.002) + r for n, r in enumerate(rows)]
    recording = read_recording(saved(lines))
    assert recording.rate_hz == 1000
    np.testing.assert_array_equal(recording.samples, currents(6000))
    with pytest.raises(TimingError, match="line 3001: a gap"):
        read_recording(saved(lines[:3000] + lines[3200:]))


def test_microseconds_beside_a_time_of_day_wrap_each_second(saved, currents):
    lines = [
        f"12:00:0{n // 5000},{n % 5000 * 200},{a}" for n, a in enumerate(currents(6000, 5000)[0])
    ]
    recording = read_recording(saved(["Time,us,ia", "Time,us,A", *lines]))
    assert (recording.rate_hz, recording.seconds) == (5000, 1.2)


@pytest.mark.parametrize("length", [300, 30_000])
@pytest.mark.parametrize(("names", "separator"), [("", " "), ("abc", ",")])
def test_a_row_for_each_channel(length, names, separator, saved, currents):
    rows = [[*names[n : n + 1], *map(str, row)] for n, row in enumerate(currents(length))]
    recording = read_recording(saved(["# fs = 1000", *map(separator.join, rows)]))
    assert (recording.rate_hz, recording.channel_names[0]) == (1000, "a" if names else "ia")
    np.testing.assert_array_equal(recording.samples, currents(length))


def test_segments_without_times_are_joined_only_if_their_headers_agree(saved, currents):
    rows = table("", "\t" + TABS, currents())

    def segments(*starts):
        head = "\nX0\t{0}\t{0}\t{0}\nDelta_X\t0.001\t0.001\t0.001\nX_Value\ta\tb\tc"
        return saved([x for n in starts for x in (head.format(n / 1000), *rows[n : n + 500])])

    np.testing.assert_array_equal(read_recording(segments(0, 500, 1000)).samples, currents())
    with pytest.raises(InputError, match="line 506: a second table"):
        read_recording(segments(0, 1000))


def test_a_scopes_whole_numbers_are_told(saved, currents, caplog):
    counts = (25 * currents()[0]).astype(int)
    head = ["Vertical Units,V,", "Vertical Scale,1.0,", "Sampling Period,1e-3,", "Data,"]
    recording = read_recording(saved([*head, *map("{},".format, counts)]))
    assert (recording.rate_hz, recording.unit) == (1000, "V")
    np.testing.assert_array_equal(recording.samples, [counts])
    assert "the scope's counts" in caplog.text


def test_a_wave_that_starts_at_a_bare_zero_keeps_it(saved):
    samples = np.sin(0.377 * np.arange(500)).round(5)
    recording = read_recording(saved([f"{value:g}" for value in samples]), 1000)
    np.testing.assert_array_equal(recording.samples, [samples])


@pytest.mark.parametrize(
    ("first", "row"), [("1500", "{a}"), ("883,-1.9,1.2", ABC), ("ca. 0,1,1,1", TIMED)]
)
def test_a_stray_first_row_is_left_out_and_told(first, row, saved, currents, caplog):
    samples = read_recording(saved(table(first, row, currents())), 1000).samples
    np.testing.assert_array_equal(samples, currents()[: row.count("{")])
    assert "left out line 1," in caplog.text


@pytest.mark.parametrize(
    "head", ["Time,VoltA,AmpA", "Time,Vin,Iout", "t,V_phaseA,I_phaseA", "t,Vgrid,Igrid", "t,VAG,CT"]
)
def test_a_voltage_is_known_however_its_name_is_joined(head, saved, currents):
    recording = read_recording(saved(table(head, "{t},{v},{a}", currents())))
    np.testing.assert_array_equal(recording.samples, currents()[:1])


def test_the_rate_is_needed_and_must_not_contradict_the_times(saved, currents):
    with pytest.raises(InputError, match="no time column: give --rate"):
        read_recording(saved(table("ia,ib,ic", ABC, currents())))
    with pytest.raises(InputError, match="1000 Hz, which contradicts the 1024 Hz"):
        read_recording(saved(table("time,ia,ib,ic", TIMED, currents())), 1024)


def test_times_with_no_unit_are_not_guessed_at(saved, currents):
    path = saved(table("time,ia,ib,ic", "{ms:.1f}," + ABC, currents(), 5000))
    with pytest.raises(InputError, match=r"steps by 0\.2 but states no unit"):
        read_recording(path)
    assert read_recording(path, 5000).rate_hz == 5000
    with pytest.raises(InputError, match="contradicts"):
        read_recording(path, 4000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_blocks_join_up_to_the_whole_across_pieces(encoding, saved, currents, monkeypatch):
    monkeypatch.setattr(text, "_PIECE_BYTES", 20_000)
    lines = table("time,ia,ib,ic", TIMED, currents(7300))
    blocks = list(read_blocks(saved(lines, encoding=encoding), seconds=2))
    assert [block.seconds for block in blocks] == [2, 2, 2, 1.3]
    np.testing.assert_array_equal(np.hstack([block.samples for block in blocks]), currents(7300))


def test_a_gap_is_found_on_either_side_of_a_seam(saved, currents, monkeypatch):
    monkeypatch.setattr(text, "_PIECE_BYTES", 2000)
    lines = table("time,ia,ib,ic", TIMED, currents(300))
    for lost in range(60, 72):
        with pytest.raises(InputError, match=f"line {lost + 1}: a gap"):
            list(read_blocks(saved(lines[:lost] + lines[lost + 1 :]), seconds=0.1))


@pytest.mark.parametrize("row", [TIMED, "{when:%H:%M:%S.%f}," + ABC, "{n}," + ABC])
@pytest.mark.parametrize("piece_bytes", [5000, 1 << 20])
def test_blocks_can_go_on_past_gaps(row, piece_bytes, saved, currents, monkeypatch):
    monkeypatch.setattr(text, "_PIECE_BYTES", piece_bytes)
    kept = np.r_[:2, 10:1500, 1501:2000, 4250:5500]
    path = saved(np.array(table("", row, currents(5500)))[kept])
    blocks = list(read_past_gaps(path, seconds=1, rate_hz=1000))
    assert [b.start_s for b in blocks] == pytest.approx([0, 0.01, 1.01, 1.501, 4.25, 5.25])
    told = ["", "line 3", "", "line 1493", "line 1992", ""]
    assert [b.gap.partition(": a gap")[0] for b in blocks] == told
    samples = np.hstack([b.recording.samples for b in blocks])
    np.testing.assert_array_equal(samples, currents(5500)[:, kept])


def test_rounded_times_give_the_true_rate_past_a_gap(saved, currents):
    lines = table("", "{t:.4f},{a}", currents(30_000, 12800), 12800)
    first, second = read_past_gaps(saved(lines[:9000] + lines[12_800:]), seconds=9)
    assert (first.recording.rate_hz, first.recording.samples.shape[1]) == (12800, 9000)
    assert second.start_s == pytest.approx(1, abs=2e-4)


def test_too_many_gaps_are_refused(saved, currents):
    lines = [line for n, line in enumerate(table("", TIMED, currents())) if n % 100]
    with pytest.raises(TimingError, match="there are 11 gaps or more"):
        list(read_past_gaps(saved(lines), seconds=1))


@pytest.mark.parametrize(
    ("head", "step", "bits"), [("micros", 1000, 32), ("count", 1, 16), ("seq", 1, 8)]
)
def test_a_full_counter_runs_on(head, step, bits, saved, currents):
    counts = (np.arange(1500) - 700) * step % 2**bits
    lines = [f"{head},ia", *map("{},{}".format, counts, currents()[0])]
    np.testing.assert_array_equal(read_recording(saved(lines), 1000).samples, currents()[:1])
    with pytest.raises(TimingError, match=r"line 702: .* backwards"):
        read_recording(saved(lines[:701] + lines[705:]), 1000)


def test_empty_rows_at_the_end_are_no_gap_but_have_a_limit(saved, currents, monkeypatch):
    monkeypatch.setattr(text, "_PIECE_BYTES", 20_000)
    path = saved(table("ia,ib,ic", ABC, currents()) + [",,"] * 20_000)
    np.testing.assert_array_equal(read_recording(path, 1000).samples, currents())
    monkeypatch.setattr(_breaks, "MAX_EMPTY_LINES", 10_000)
    with pytest.raises(InputError, match="over 10,000 lines of no samples"):
        read_recording(path, 1000)


def test_a_repeated_row_parts_two_stretches(saved, currents, caplog):
    lines = table("", TIMED, currents())
    first, second = read_past_gaps(saved(lines[:700] + lines[699:]), seconds=9)
    np.testing.assert_array_equal(first.recording.samples, currents()[:, :700])
    np.testing.assert_array_equal(second.recording.samples, currents()[:, 699:])
    assert second.start_s == pytest.approx(0.699)
    assert second.gap.startswith("line 701: a repeated row")
    assert not caplog.text


def test_a_count_of_rows_does_not_hide_a_pause(saved, currents):
    lines = [f"{n},12:00:0{5 * (n >= 2500)},{a}" for n, a in enumerate(currents(3000, 5000)[0])]
    path = saved(["No,Time,ia", *lines])
    with pytest.raises(TimingError, match="line 2502: a gap: the time of day moves by 5 s"):
        read_recording(path, 5000)
    blocks = read_past_gaps(path, seconds=9, rate_hz=5000)
    assert [block.start_s for block in blocks] == pytest.approx([0, 5.5], abs=1e-3)


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("Source,CH1,CH2,CH3\nSecond,Value,Value,Value", TIMED),
        ("TraceName,CH1,CH2,CH3\nDate,1/3/24,1/3/24,1/3/24", TIMED),
        ("Source,CH1,Source,CH2\nMode,Detail,Mode,Detail", "{t},{a},{t},{b}"),
    ],
)
def test_channels_under_one_heading_are_named_by_the_settings(head, row, saved, currents):
    recording = read_recording(saved(table(head, row, currents())), channels="CH2")
    np.testing.assert_array_equal(recording.samples, currents()[1:2])


def test_a_point_that_groups_thousands_is_no_decimal_point(saved, currents):
    lines = [f"{1000 * a:,.0f}".replace(",", ".") for a in currents()[0]]
    with pytest.raises(InputError, match="decimal mark or a thousands separator"):
        read_recording(saved(["ia (mA)", *lines]), 1000)


def test_a_row_of_maxima_is_no_sample(saved, currents):
    lines = table("", ABC, np.c_[currents(), currents().max(axis=1)])
    np.testing.assert_array_equal(read_recording(saved(lines), 1000).samples, currents())


def test_a_long_number_that_is_cut_short_is_left_out(saved, currents):
    content = "\n".join(map(str, currents()[0] / 7 + 1e-9))
    samples = read_recording(saved(content[:-14]), 1000).samples
    np.testing.assert_array_equal(samples, currents()[:1, :-1] / 7 + 1e-9)


@pytest.mark.parametrize("head", ["Time (ms),Amps", "Sample Rate 1000 Hz\nn ia", "fs (Hz)\t1000"])
def test_a_setting_or_a_heading_is_not_taken_for_the_other(head, saved, currents):
    row = {"T": "{ms:g},{a}", "S": "{n} {a}", "f": "{a}"}[head[0]]
    recording = read_recording(saved(table(head, row, currents())))
    assert (recording.rate_hz, recording.unit) == (1000, "A")


def test_fortran_exponents(saved, currents):
    lines = [line.replace("E", "D") for line in table("", " {t:.6E} {a: .6E}", currents())]
    np.testing.assert_array_equal(read_recording(saved(lines)).samples, currents()[:1])


def test_an_index_beside_three_digits_is_not_a_thousand(saved, currents):
    samples = (500 + currents(900)[0]).round(3)
    recording = read_recording(saved(["n,ia", *(f"{n},{a}" for n, a in enumerate(samples))]), 1000)
    np.testing.assert_array_equal(recording.samples, [samples])


def test_a_devices_even_times_do_not_hide_a_pause(saved, currents):
    lines = [
        f"12:00:{n // 1000 + 20 * (n >= 1200):02},{n},{a}" for n, a in enumerate(currents()[0])
    ]
    with pytest.raises(TimingError, match="line 1202: a gap: the time of day moves by 20 s"):
        read_recording(saved(["Time,millis,ia", *lines]))


@pytest.mark.parametrize("stamp", [lambda t: t // 3 * 3, lambda t: 4 if 1 < t < 4 else int(t)])
def test_stamps_in_batches_or_after_a_delay_are_no_pause(stamp, saved, currents):
    samples = currents(5000)[:1]
    lines = [f"12:00:{stamp(n / 1000):02.0f},{n},{a}" for n, a in enumerate(samples[0])]
    recording = read_recording(saved(["Time,No,ia", *lines]), 1000)
    np.testing.assert_array_equal(recording.samples, samples)


def test_one_padded_column_with_decimal_commas_and_a_trailing_separator(saved, currents):
    lines = table("ia;", "{a:10.5f};", currents())
    recording = read_recording(saved([line.replace(".", ",") for line in lines]), 1000)
    np.testing.assert_array_equal(recording.samples, currents()[:1])

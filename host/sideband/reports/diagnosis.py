"""The page that `diagnose --report` writes: the verdict first, then what it rests on."""

from datetime import date
from typing import TYPE_CHECKING

import numpy as np

from sideband.diagnosis import FINDINGS, Chart, Diagnosis
from sideband.diagnosis.telling import FINDING_TITLES, SOURCE_NOTES, evidence_rows, facts, headline
from sideband.reports.levels import levels
from sideband.reports.page import COLOURS, Plot, Section, Table, plot, render

if TYPE_CHECKING:
    from sideband.diagnosis.survey import Survey

_STATE_COLOURS = {"ok": "#1a7f4b", "watch": "#c98a00", "alarm": "#c5281c", "unknown": "#c4c9d1"}
_MAX_POINTS = 2000
_RANGE_DB = 110


def _spectrum(chart: Chart, survey: "Survey") -> Plot:
    chart = chart.thinned(_MAX_POINTS)
    with plot(chart.title, 9.4, 2.9) as drawn:
        axes = drawn.figure.subplots()
        axes.plot(chart.hz, chart.level_db, linewidth=0.8)
        for number, mark in enumerate(sorted(chart.marks, key=lambda mark: mark.hz)):
            finding = survey.findings.get(mark.finding)
            colour = _STATE_COLOURS[finding.state] if finding and finding.flagged else COLOURS[6]
            axes.axvline(mark.hz, color=colour, linestyle=":", linewidth=1, zorder=1)
            crowded = len(chart.marks) > 2 and number % 2
            place = (mark.hz, -14 if crowded else -4)
            axes.annotate(mark.label, place, (3, 0), textcoords="offset points", color=colour)
        floor_db = max(np.percentile(chart.level_db, 2) - 5, -_RANGE_DB)
        axes.set(xlim=chart.hz[[0, -1]], ylim=(min(floor_db, -60), 5))
        axes.set(xlabel="Hz", ylabel="dB over the supply line")
    return drawn


def _series(windows: list[Diagnosis]) -> dict[str, np.ndarray]:
    found = [levels(each.to_dict()["findings"]) for each in windows]
    series = {
        "Current, rms": np.array([np.mean(each.power_quality["rms_amps"]) for each in windows]),
        "Rotor line, dB": np.array([each["rotor_db"] for each in found], float),
        "Unbalance, %": 100 * np.array([each["negative"] for each in found], float),
        "Shaft line, dB": np.array([each["shaft_db"] for each in found], float),
    }
    return {name: values for name, values in series.items() if np.isfinite(values).any()}


def _trend(survey: "Survey") -> Plot:
    windows = [window.diagnosis for window in survey.trend]
    starts, ends = np.array([(window.start_s, window.end_s) for window in survey.trend]).T / 60
    gaps = 1 + np.flatnonzero(starts[1:] - ends[:-1] > 1 / 60)
    series = _series(windows)
    with plot("Each window by itself. Grey is not judged.", 9.4, 1.3 * len(series) + 1.6) as drawn:
        states, *rest = drawn.figure.subplots(len(series) + 1, sharex=True, squeeze=False)[:, 0]
        for name in reversed(FINDINGS):
            colours = [_STATE_COLOURS[each.findings[name].state] for each in windows]
            states.barh(name, ends - starts, left=starts, color=colours, height=0.7)
        states.grid(False)
        for axes, (name, values) in zip(rest, series.items(), strict=True):
            points = np.insert([(starts + ends) / 2, values], gaps, np.nan, axis=1)
            axes.plot(*points, marker=".", markersize=3)
            # Spans wide enough that noise does not look like change.
            low, high = np.nanmin(values), np.nanmax(values)
            span = (low - 6, high + 6) if "dB" in name else (0, max(1.15 * high, "%" in name))
            axes.set(ylabel=name, ylim=span)
        [states, *rest][-1].set(xlabel="minutes", xlim=(0, ends[-1]))
    return drawn


def _power_quality(survey: "Survey") -> Table:
    quality = survey.power_quality
    shares = {
        "Current unbalance": quality["unbalance"],
        "Negative sequence": quality["negative_sequence"],
        "Total harmonic distortion": quality["thd"],
        **{f"Harmonic {order}": share for order, share in quality["harmonics"].items()},
    }
    rows = [[name, f"{share:.2%}"] for name, share in shares.items() if share is not None]
    return Table("power", ["Of the current", ""], rows)


def page(survey: "Survey") -> str:
    sections = []
    if survey.trend:
        sections.append(Section("Over time", plots=[_trend(survey)]))
    if charts := survey.charts:
        key = "Dotted lines mark where each fault shows. f is the supply frequency, s the slip, "
        key += "and fr the shaft's frequency."
        sections.append(Section("Spectra", [key], plots=[_spectrum(c, survey) for c in charts]))
    rows = [
        [FINDING_TITLES[name] if not at else "", *row]
        for name, finding in survey.findings.items()
        for at, row in enumerate(evidence_rows(finding))
    ]
    if rows:
        sections.append(
            Section("Evidence", tables=[Table("evidence", ["", "Measure", "Value"], rows)])
        )
    if (quality := _power_quality(survey)).rows:
        sections.append(Section("Power quality", tables=[quality]))
    return render(
        "diagnosis.html",
        f"Motor health: {survey.name}",
        survey=survey,
        seconds=sum(window.diagnosis.seconds for window in survey.trend) or survey.seconds,
        headline=headline(survey),
        source_note=SOURCE_NOTES.get(survey.source),
        titles=FINDING_TITLES,
        facts=facts(survey),
        sections=sections,
        today=date.today().isoformat(),
    )

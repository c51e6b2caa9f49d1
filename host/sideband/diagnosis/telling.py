"""A diagnosis in the words that the terminal and the report share."""

from typing import Any

from sideband.diagnosis.findings import Diagnosis, Finding
from sideband.diagnosis.rules import FINDINGS

FINDING_TITLES = dict(
    zip(FINDINGS, ("Rotor", "Stator or supply", "Mechanical", "Bearing"), strict=True)
)
SOURCE_NOTES = {
    "simulated": "These currents are simulated.",
    "virtual": "These currents came through the virtual board, not from a motor's sensors.",
}
_SUSPECT = ("slips_disagree", "no_slip", "rotor_disputed", "swing_at_slip")

# Evidence by its key: what it is, and how it is written. A key not listed here shows as it is.
_MEASURES = {
    "rotor_hz": ("Distance of the rotor's line from the supply", "{:.2f} Hz"),
    "rotor_line_db": ("Its level as measured", "{:.1f} dB"),
    "rotor_prominence_db": ("Its height over the noise", "{:.0f} dB"),
    "rotor_db": ("Its level at rated load", "{:.1f} dB"),
    "customary_grade": ("On the customary table", "{}"),
    "broken_bars": ("Broken bars, estimated", "{:.1f}"),
    "severity": ("Severity", "{:.2f}"),
    "severity_most": ("Severity, at most", "{:.2f}"),
    "rotor_rise_db": ("Rise from the baseline", "{:+.1f} dB"),
    "rival_slip": ("Another slip that fits", "{:.2%}"),
    "nameplate_slip": ("Slip by the nameplate", "{:.2%}"),
    "swing_hz": ("A swing of the load", "{:.2f} Hz"),
    "swing_db": ("Its level", "{:.1f} dB"),
    "negative": ("Negative sequence", "{:.2%}"),
    "negative_angle_deg": ("Its angle", "{:z.0f}°"),
    "negative_change": ("Its change from the baseline", "{:.2%}"),
    "step": ("Its largest step within the recording", "{:.2%}"),
    "zero": ("Zero sequence (unequal sensors)", "{:.2%}"),
    "park_ripple_db": ("Ripple of Park's vector", "{:.1f} dB"),
    "likely_phase": ("Likely phase", "{}"),
    "shaft_hz": ("Shaft frequency", "{:.2f} Hz"),
    "twice_db": ("Sidebands at twice that", "{:.1f} dB"),
    "twice_rise_db": ("Their rise from the baseline", "{:+.1f} dB"),
    "pair_hz": ("Another pair of sidebands", "{:.2f} Hz"),
    "outer_race_hz": ("Outer race line", "{:.1f} Hz"),
    "inner_race_hz": ("Inner race line", "{:.1f} Hz"),
}
for _line in ("shaft", "pair", "outer_race", "inner_race"):
    _MEASURES[f"{_line}_db"] = ("Its sidebands' level", "{:.1f} dB")
    _MEASURES[f"{_line}_rise_db"] = ("Their rise from the baseline", "{:+.1f} dB")


def _row(key: str, value: Any) -> tuple[str, str]:
    if key == "episodes":
        return "Times of unbalance", ", ".join(f"{e['start_s']} to {e['end_s']} s" for e in value)
    name, form = _MEASURES.get(key, (key, "{}"))
    return name, form.format(value)


def evidence_rows(finding: Finding) -> list[tuple[str, str]]:
    return [_row(key, value) for key, value in finding.evidence.items()]


def headline(diagnosis: Diagnosis) -> str:
    """The verdict in one sentence."""

    def those(state: str) -> str:
        found = (name for name, finding in diagnosis.findings.items() if finding.state == state)
        return ", ".join(FINDING_TITLES[name].lower() for name in found)

    if diagnosis.state == "stopped":
        return "The motor is stopped."
    if not diagnosis.judged:
        return "Nothing could be judged."
    parts = [("Alarm", "alarm"), ("Watch", "watch"), ("No fault found", "ok")]
    # Where the whole is not known to be sound, "no fault" must not be the first words.
    parts.insert(2 if diagnosis.state == "unknown" else 3, ("Not judged", "unknown"))
    sentences = [f"{words}: {those(state)}." for words, state in parts if those(state)]
    if diagnosis.findings["rotor"].code in _SUSPECT:
        sentences.insert(
            0 if diagnosis.state == "unknown" else 1, "A line in the spectrum may mean broken bars."
        )
    return " ".join(sentences)


def facts(diagnosis: Diagnosis) -> dict[str, tuple[str, str]]:
    """The operating point, as far as it is known: a value and a remark for each name."""
    found = {}
    if diagnosis.supply_hz:
        found["Supply"] = (f"{diagnosis.supply_hz:.2f} Hz", "")
    if amps := diagnosis.power_quality["rms_amps"]:
        phases = " / ".join(f"{each:#.3g}" for each in amps) if len(amps) > 1 else ""
        unit = diagnosis.power_quality["unit"]
        found["Current"] = (f"{sum(amps) / len(amps):.3g} {unit}", phases)
    if diagnosis.slip is not None:
        doubt = f"± {diagnosis.slip_uncertainty:.2%}, " if diagnosis.slip_uncertainty else ""
        found["Slip"] = (f"{diagnosis.slip:.2%}", f"{doubt}by the {diagnosis.slip_source}")
    if diagnosis.rpm:
        found["Speed"] = (
            f"{diagnosis.rpm:.0f} rpm",
            f"{diagnosis.poles} poles" * bool(diagnosis.poles),
        )
    if diagnosis.load is not None:
        found["Load"] = (f"{diagnosis.load:.0%}", "of rated")
    return found

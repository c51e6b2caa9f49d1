"""The rules as a firmware image's analysis: see firmware/dsp/analysis_rules.c."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sideband import ctext, sampling, toolchain
from sideband.analysis import CCode, Difference, Outcome, Setup, relative_error
from sideband.diagnosis import firmware, learned
from sideband.diagnosis.baseline import compared
from sideband.diagnosis.findings import Diagnosis, explain
from sideband.diagnosis.record import FIELDS, RECORD_FLOATS, Record
from sideband.diagnosis.rules import FINDINGS, RULES, Check, decide, overall
from sideband.errors import DeviceError

# A level is held to a share of this, so that one near 0 dB is not held to more than the rest.
_DB_SPAN = 100.0
_SCALES = np.full(RECORD_FLOATS, _DB_SPAN)
_SCALES[[at for at, name in enumerate(FIELDS) if not name.endswith("_db")]] = 1
# These are quotients of small differences, or of noise.
_SCALES[[FIELDS.index(name) for name in ("rotor_offset", "rotor_swing", "shaft_torque")]] = 10


@dataclass(frozen=True)
class Rules:
    """What a board with no model runs. Its values are the record, then each finding's rule."""

    window_s: float = firmware.MAX_WINDOW_S

    def __post_init__(self) -> None:
        object.__setattr__(self, "window_s", firmware.whole_window_s(self.window_s))

    @property
    def name(self) -> str:
        return "diagnosis rules"

    @property
    def about(self) -> dict[str, Any]:
        return {"kind": "rules", "layout": _layout()}

    @property
    def digest(self) -> bytes:
        code = self.c_code()
        paths = [toolchain.FIRMWARE / name for name in code.sources]
        paths += sorted((toolchain.FIRMWARE / "dsp").glob("measures*.h"))
        sources = [path.read_text("utf-8") for path in paths]
        return hashlib.sha256("".join([*sources, *code.generated.values()]).encode()).digest()

    def c_code(self) -> CCode:
        sources = "dsp/analysis_rules.c", "dsp/measures_baseline.c"
        rules = CCode(sources, {"rules_table.h": self._table()})
        return firmware.measures_code() + rules + learned.c_code()

    def reference(
        self, counts: np.ndarray, setup: Setup, baseline: Record | None = None
    ) -> Outcome:
        measured = firmware.measure_counts(counts, setup)
        record = compared(measured.record, baseline) if baseline else measured.record
        decided = decide(record)
        values = np.concatenate([record.to_array(), np.array(decided, np.float32)])
        supply_hz = float(record.supply_hz)
        return Outcome(*overall(decided), -1, math.nan, supply_hz, measured.rms_amps, values)

    def compare(self, board: Outcome, host: Outcome) -> Difference:
        """The status, the reason and each finding's state must agree, and every measure."""
        found, expected = (
            (outcome.status, outcome.reason, [RULES[at].state for at in _decided(outcome)])
            for outcome in (board, host)
        )
        scaled = (outcome.values[:RECORD_FLOATS] / _SCALES for outcome in (board, host))
        return Difference(found != expected, relative_error(*scaled))

    def _table(self) -> str:
        rows = []
        for rule in RULES:
            tests = ", ".join(
                f"{{FIELD({name}), CHECK_{check.name}, {ctext.number(float(limit))}}}"
                for name, check, limit in rule.tests
            )
            findings = sum(1 << FINDINGS.index(name) for name in rule.findings)
            rows.append(
                f"    /* {rule.code} */\n    {{{findings}, STATUS_{rule.state.name}, "
                f"REASON_{rule.reason.name}, {len(rule.tests)}, {{{tests or '{0}'}}}}},\n"
            )
        constants = {
            "RULES_WINDOW_FRAMES": round(self.window_s * sampling.RATE_HZ),
            "FINDINGS": len(FINDINGS),
            "RULE_ONE_PHASE": [rule.code for rule in RULES].index("one_phase"),
            "RULE_MAX_TESTS": max(len(rule.tests) for rule in RULES),
        }
        return ctext.header(
            "rules_table.h",
            __name__,
            '#include "measures.h"\n\n#include <stddef.h>',
            ctext.defines(constants),
            ctext.defines({f"FINDING_{name.upper()}": at for at, name in enumerate(FINDINGS)}),
            ctext.enum("CHECK", Check),
            _TYPES,
            f"static const rule_t rules[] = {{\n{''.join(rows)}}};",
        )


_TYPES = """\
#define FIELD(name) (offsetof(record_t, name) / sizeof(float))

typedef struct {
    uint8_t field, check;
    float limit;
} rule_test_t;

typedef struct {
    uint8_t findings; /* a bit for each */
    uint8_t state, reason, test_count;
    rule_test_t tests[RULE_MAX_TESTS];
} rule_t;"""


def _layout() -> str:
    """Changes whenever a board's values would be read otherwise."""
    rules = [(rule.code, int(rule.state)) for rule in RULES]
    return hashlib.sha256(repr((FIELDS, rules)).encode()).hexdigest()[:12]


def _decided(outcome: Outcome) -> tuple[int, ...]:
    return tuple(int(at) for at in outcome.values[RECORD_FLOATS:])


def record_of(outcome: Outcome) -> Record:
    return Record.from_array(outcome.values[:RECORD_FLOATS])


def decode(outcome: Outcome, source: str, about: dict[str, Any] | None = None) -> Diagnosis:
    """A board's own decisions, in words. `about` is from its identity."""
    layout = (about or {}).get("layout", _layout())
    if layout != _layout() or len(outcome.values) != RECORD_FLOATS + len(FINDINGS):
        raise DeviceError(
            "the board does not run this version's diagnosis rules: run sideband flash"
        )
    return explain(record_of(outcome), _decided(outcome), outcome.rms_amps, source)

"""Findings from physics: measures fill one record, and a table of rules reads it."""

from sideband.diagnosis.board import Rules, decode, record_of
from sideband.diagnosis.charts import Chart, Mark
from sideband.diagnosis.findings import Diagnosis, Finding
from sideband.diagnosis.record import Record
from sideband.diagnosis.recordings import baseline_record, diagnose
from sideband.diagnosis.rules import FINDINGS

__all__ = [
    "FINDINGS",
    "Chart",
    "Diagnosis",
    "Finding",
    "Mark",
    "Record",
    "Rules",
    "baseline_record",
    "decode",
    "diagnose",
    "record_of",
]

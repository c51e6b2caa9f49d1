"""A trained model: features, a classifier, and the conditions that it may judge."""

from sideband.model.envelope import Envelope
from sideband.model.firmware import MAX_MODEL_FLASH_BYTES
from sideband.model.folder import check_replaceable, load_model
from sideband.model.model import Model
from sideband.model.needs import Needs
from sideband.model.verdict import UNKNOWN, Verdict

__all__ = [
    "MAX_MODEL_FLASH_BYTES",
    "UNKNOWN",
    "Envelope",
    "Model",
    "Needs",
    "Verdict",
    "check_replaceable",
    "load_model",
]

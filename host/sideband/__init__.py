"""Sideband: an open motor-health monitor. Every command is also a call here."""

from importlib import import_module
from typing import Any

# Name -> module. Loaded on first use, so that the command line starts quickly.
_EXPORTS = {
    "compile_model": "sideband.compiler",
    "Recording": "sideband.recordings",
    "diagnose": "sideband.diagnosis.survey",
    "SidebandError": "sideband.errors",
    "inspect_file": "sideband.recordings",
    "open_dataset": "sideband.recordings",
    "read_blocks": "sideband.recordings",
    "read_recording": "sideband.recordings",
    "write_recording": "sideband.recordings",
    "FeatureTransformer": "sideband.features.transformer",
    "simulate": "sideband.simulator",
    "Nameplate": "sideband.nameplate",
    "collect": "sideband.device.collect",
    "flash": "sideband.device.flash",
    "configure": "sideband.device.configure",
    "doctor": "sideband.device.doctor",
    "calibrate": "sideband.device.calibrate",
    "learn": "sideband.device.learn",
    "baseline_status": "sideband.device.learn",
    "forget_baseline": "sideband.device.learn",
    "connect": "sideband.device.connect",
    "monitor": "sideband.monitoring",
    "load_model": "sideband.model",
    "predict": "sideband.model.predict",
    "train": "sideband.training.jobs",
    "evaluate": "sideband.training.evaluating",
    "study": "sideband.training.jobs",
    "load_recipe": "sideband.training.recipe",
    "verify": "sideband.device.verify",
    "export": "sideband.device.export",
    "demo": "sideband.demonstration",
}

__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'sideband' has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return __all__

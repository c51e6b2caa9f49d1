"""The folders that Sideband makes: where its own lie, and how a model or a study is known."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_state_path

MODEL_FILE = "model.json"
SEARCHES = "searches"  # the first thing that a study writes


def is_model(folder: str | Path) -> bool:
    return Path(folder, MODEL_FILE).is_file()


def is_study(folder: Path) -> bool:
    return (folder / SEARCHES).is_dir()


def cache_folder() -> Path:
    """For what can be made again: images and features. It may not exist yet."""
    return Path(os.environ.get("SIDEBAND_CACHE") or user_cache_path("sideband", False)).resolve()


def state_folder() -> Path:
    """For what cannot be made again, such as the virtual board's flash. It may not exist yet."""
    return Path(os.environ.get("SIDEBAND_STATE") or user_state_path("sideband", False)).resolve()

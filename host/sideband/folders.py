"""Where Sideband keeps what is not in a folder that the user named."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_state_path


def cache_folder() -> Path:
    """For what can be made again: images and features. It may not exist yet."""
    return Path(os.environ.get("SIDEBAND_CACHE") or user_cache_path("sideband", False)).resolve()


def state_folder() -> Path:
    """For what cannot be made again, such as the virtual board's flash. It may not exist yet."""
    return Path(os.environ.get("SIDEBAND_STATE") or user_state_path("sideband", False)).resolve()

"""Files and data sets in, Recording out."""

from sideband.recordings.recording import Recording

__all__ = ["Recording"]

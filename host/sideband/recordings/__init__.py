"""Files and data sets in, Recording out."""

from sideband.recordings.dataset import Dataset, Entry, open_dataset
from sideband.recordings.inspection import inspect_file
from sideband.recordings.reader import Block
from sideband.recordings.reading import read_blocks, read_past_gaps, read_recording
from sideband.recordings.recording import Recording
from sideband.recordings.signals import resample, supply_hz
from sideband.recordings.writing import append_recording, write_recording

__all__ = [
    "Block",
    "Dataset",
    "Entry",
    "Recording",
    "append_recording",
    "inspect_file",
    "open_dataset",
    "read_blocks",
    "read_past_gaps",
    "read_recording",
    "resample",
    "supply_hz",
    "write_recording",
]

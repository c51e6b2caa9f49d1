"""A text table in a gzip or zip file."""

import gzip
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sideband.errors import InputError
from sideband.recordings.formats.text import TextTable
from sideband.recordings.limits import check_swelling
from sideband.recordings.table import Table


def open_table(path: Path) -> Table:
    size = path.stat().st_size
    if path.suffix.lower() == ".gz":
        return TextTable(lambda: io.BufferedReader(_WatchedGzip(path)), size)
    members = [m for m in zip_members(path) if not m.is_dir() and "__MACOSX" not in m.filename]
    if len(members) != 1:
        raise InputError(f"holds {len(members)} files: unpack it, and name one or their folder")

    @contextmanager
    def opener() -> Iterator[Any]:
        with zipfile.ZipFile(path) as archive, archive.open(members[0]) as file:
            yield file

    return TextTable(opener, members[0].file_size)


def zip_members(path: Path) -> list[zipfile.ZipInfo]:
    """What a zip file holds, unless it swells too far."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    check_swelling(sum(member.file_size for member in members), path.stat().st_size)
    return members


class _WatchedGzip(gzip.GzipFile):
    """Gzip does not declare its size, so it is watched as it unpacks."""

    def readinto(self, buffer: Any) -> int:
        check_swelling(self.tell(), self.fileobj.tell())  # type: ignore[union-attr]
        return super().readinto(buffer)

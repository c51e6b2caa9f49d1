"""manifest.csv, as a spreadsheet leaves it."""

import csv
import io
import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from sideband.errors import InputError
from sideband.nameplate import Nameplate
from sideband.recordings.decoding import decode
from sideband.recordings.limits import MAX_MANIFEST_BYTES
from sideband.recordings.locating import Locator
from sideband.recordings.quantities import NUMBER, key, parse_unit, plain, to_float
from sideband.recordings.table import log

_T = TypeVar("_T")

NAME = "manifest.csv"
COUNTS = ("poles", "rotor_bars", "bearing_balls")

_ALIASES = {"filename": "file", "file_name": "file", "sample_rate": "rate_hz", "rate": "rate_hz"}
_ALIASES |= {"sample_rate_hz": "rate_hz", "sampling_rate": "rate_hz", "sampling_rate_hz": "rate_hz"}
_ALIASES |= {"rated_speed": "rated_rpm", "rated_speed_rpm": "rated_rpm"}
_ALIASES |= {"rated_current": "rated_amps", "rated_current_a": "rated_amps"}
_ALIASES |= {"rated_frequency": "rated_hz", "rated_frequency_hz": "rated_hz"}
_HEADER_LINES = 50
_IN_DOUBT = "scale {!r} can be read in two ways: write it like 1000, 2.5, or 10;20 for two channels"
_FORMULA = re.compile(rf"(?!(?:{NUMBER})$)'*[=+\-@\t\r]")
_UNITS = {"rate_hz": "Hz", "rated_hz": "Hz", "rated_amps": "A", "rated_rpm": "rpm"}


@dataclass(frozen=True)
class Manifest:
    """`header` is the line that names the columns. `rows` are by the line that they end on."""

    path: Path
    separator: str
    header: int
    names: list[str]
    rows: dict[int, dict[str, str]]


def find_manifest(folder: Path) -> Path | None:
    spellings = (NAME, NAME.capitalize(), NAME.upper(), "manifest.CSV", "Manifest.CSV")
    return next((folder / name for name in spellings if (folder / name).is_file()), None)


def column_name(heading: str) -> str:
    """`Rate (Hz)` is `rate_hz`."""
    name = re.sub(r"[\s_\-()\[\]]+", "_", plain(heading)).strip("_")
    return _ALIASES.get(name, name)


def guarded(cell: str) -> str:
    """The cell as it is stored, so that a spreadsheet does not take it for a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    cell = cell.replace("\0", "").strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def manifest_text(path: Path) -> str:
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise InputError(f"{path} is over {MAX_MANIFEST_BYTES >> 20} MB: split the data set")
    return decode(path.read_bytes())[0]


def find_header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The separator, the index of the line that names the columns, and their names."""
    for at, line in zip(range(_HEADER_LINES), io.StringIO(text, newline=""), strict=False):
        for separator in ",;\t|":
            cells = next(csv.reader([line[:65536]], delimiter=separator, skipinitialspace=True), [])
            names = [column_name(_unguarded(cell)) for cell in cells]
            if "file" in names and "label" in names:
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise InputError(f"{path} has two columns named {twice[0]!r}: rename one")
                return separator, at, names
    first = text.strip()[:80].splitlines()
    raise InputError(
        f"{path} needs a row that names the columns 'file' and 'label'; "
        + (f"it starts with {first[0]!r}" if first else "it is empty")
    )


def read_manifest(path: Path) -> Manifest:
    text = manifest_text(path)
    separator, header, names = find_header(path, text)
    lines = io.StringIO(text, newline="").readlines()[header + 1 :]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = {}
    try:
        for cells in reader:
            line = header + 1 + reader.line_num
            cells = list(map(_unguarded, cells))
            if any(cells[len(names) :]):
                raise InputError(
                    f"{path}, line {line}, has {len(cells)} cells under {len(names)} headings: "
                    f"put quotes around any cell that holds {separator!r}"
                )
            if any(cell.count("\n") and cell.count(separator) >= len(names) - 1 for cell in cells):
                raise csv.Error("a quote is not closed, and takes in the rows after it")
            if any(cells):
                cells += [""] * len(names)
                rows[line] = {name: cell for name, cell in zip(names, cells, strict=False) if name}
                scale = rows[line].get("scale", "")
                if separator == ";" and re.fullmatch(r"-?[1-9]\d{0,2}\.\d00", scale):
                    raise csv.Error(_IN_DOUBT.format(scale))
    except csv.Error as error:
        raise InputError(f"{path}, near line {header + 1 + reader.line_num}: {error}") from None
    return Manifest(path, separator, header, names, rows)


def number(row: Mapping[str, str], name: str) -> float | None:
    """A rate or a nameplate's value, typed in any country, with or without its unit."""
    if not (text := row.get(name, "")):
        return None
    found = re.fullmatch(r"([\d.,'\s]+(?:e[-+]?\d+)?)\s*(\D*)", plain(text))
    try:
        if not found:
            raise ValueError(text)
        unit = _UNITS.get(name, "")
        base, factor = parse_unit(found[2]) or (found[2] or unit, 1.0)
        # No rate is 1.000 Hz and no motor turns at 1.715 rpm, so these are thousands.
        value = (
            to_float(found[1], grouped=name in ("rate_hz", "rated_rpm") and factor == 1) * factor
        )
        if base != unit or not 0 < value < math.inf or (name in COUNTS and not value.is_integer()):
            raise ValueError(text)
    except ValueError:
        kind = "a whole number" if name in COUNTS else "a number"
        raise InputError(f"{name} is {text!r}: give {kind} above zero, or leave it empty") from None
    return value


def reading_of(row: Mapping[str, str]) -> dict[str, Any]:
    """What a row says about how to read its file, as keywords of `read_recording`."""
    reading: dict[str, Any] = {"variable": row.get("variable")}
    reading["scale"] = _scale(row.get("scale", ""), row.get("channels", ""))
    reading["channels"] = re.sub(r"^(\d+)\.0$", r"\1", row.get("channels", ""))  # as pandas writes
    reading["rate_hz"] = number(row, "rate_hz")
    return {name: value for name, value in reading.items() if value}


def _scale(text: str, channels: str) -> float | str:
    """One number as a spreadsheet writes it, or else the text: a number for each channel."""
    pair = re.fullmatch(r"-?(\d+0),(\d+0)", text)
    if pair and pair[1] == pair[2]:
        return text
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text) or (pair and channels.count(",") == 1):
        raise InputError(_IN_DOUBT.format(text))
    grouped = r"-?[1-9]\d{0,2}(?:[,.]\d{3}[,.]\d+|(?:\s\d{3})+(?:[,.]\d+)?)"
    if re.fullmatch(f"{NUMBER}|{grouped}", text) and text.count(",") < 2:
        return to_float(text) or text  # zero is refused later
    return text


def one_spelling(values: list[str]) -> list[str]:
    """Give values that differ only in case, spaces or how a number is written their usual form."""
    forms = {value: _form(value) for value in set(values)}
    counts = Counter(forms[value] for value in values)
    usual = {
        identity: form
        for identity, form in sorted(
            counts, key=lambda f: (counts[f], f[1].isascii(), f[1].islower(), -len(f[1]), f[1])
        )
    }
    return [usual[forms[value][0]] for value in values]


def _form(value: str) -> tuple[object, str]:
    if len(value) < 16 and re.fullmatch(NUMBER, plain(value)):
        return to_float(value), plain(value).replace(",", ".")
    text = " ".join(re.sub("[\u200b\ufeff\xad]", "", unicodedata.normalize("NFC", value)).split())
    undashed = re.sub(r"(?<=[^\W\d]) ?[-\u2010-\u2014] ?(?=[^\W\d])", "", text)
    return key(undashed).rstrip(".") or text, text


def nameplate_of(row: Mapping[str, str]) -> Nameplate:
    numbers: dict[str, Any] = {item.name: number(row, item.name) for item in fields(Nameplate)}
    counts = {name: int(numbers[name]) for name in COUNTS if numbers.get(name) is not None}
    return Nameplate(**numbers | counts)


def listed_nameplate(path: str | Path, given: Nameplate | None = None) -> Nameplate:
    """What a manifest says of a file's motor, with whatever is given in its place."""
    return _from_row(Path(path), nameplate_of).updated(given or Nameplate())


def listed_reading(path: Path) -> dict[str, Any]:
    return _from_row(path, reading_of)


def _from_row(path: Path, read: Callable[[Mapping[str, str]], _T]) -> _T:
    """Read a file's row of a manifest in its folder or in one of the two above, or an empty row."""
    path = Path(os.path.abspath(path))
    for folder in path.parents[:3]:
        if manifest := find_manifest(folder):
            status = manifest.stat()
            listed = _listed(manifest, status.st_mtime_ns, status.st_size)
            if path in listed:
                try:
                    return read(listed[path])
                except InputError as error:
                    raise InputError(f"{manifest}, for {path.name}: {error}") from None
    return read({})


@lru_cache(maxsize=4)
def _listed(manifest: Path, *_version: int) -> dict[Path | None, dict[str, str]]:
    try:
        rows = read_manifest(manifest).rows.values()
    except (InputError, OSError) as error:
        log.warning("not using the manifest: %s", error)
        return {}
    locator = Locator(manifest.parent)
    return {locator.find(row["file"]): row for row in reversed(rows)}

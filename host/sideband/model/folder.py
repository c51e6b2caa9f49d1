"""The model folder: model.json beside the graph's files. Opening one runs no code."""

import json
import tempfile
from pathlib import Path
from typing import Any

from sideband.compiler import Graph
from sideband.errors import InputError
from sideband.features import from_settings
from sideband.folders import MODEL_FILE, is_model
from sideband.model.envelope import Envelope, Range
from sideband.model.model import Model
from sideband.model.needs import Needs

FORMAT_VERSION = 1


def check_replaceable(folder: str | Path) -> None:
    """Refuse a place where saving a model would mix with something that is not one."""
    folder = Path(folder)
    if not folder.exists() or is_model(folder):
        return
    if not folder.is_dir() or any(folder.iterdir()):
        raise InputError(f"{folder} exists and is not a model: give another folder")


def save_model(model: Model, folder: Path) -> None:
    check_replaceable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    about = {"format_version": FORMAT_VERSION, "digest": model.digest.hex()}
    content = {**about, "classes": model.classes, **model.settings, "card": model.card}
    with tempfile.TemporaryDirectory(dir=folder, prefix=".saving-") as name:
        scratch = Path(name)
        model.graph.save(scratch)
        text = json.dumps(content, indent=2, ensure_ascii=False, default=lambda item: item.tolist())
        (scratch / MODEL_FILE).write_text(text + "\n", encoding="utf-8")
        # A kill between these renames leaves files that the digest tells apart.
        for file in scratch.iterdir():
            file.replace(folder / file.name)


def _range(value: Any) -> Range | None:
    if value is None:
        return None
    low, high = value
    return float(low), float(high)


def load_model(folder: "str | Path | Model") -> Model:
    """Open a model folder. A model that is already open is given back."""
    if isinstance(folder, Model):
        return folder
    folder = Path(folder)
    if folder.name == MODEL_FILE:
        folder = folder.parent
    file = folder / MODEL_FILE
    if not file.is_file():
        cause = f"is not a model: it has no {MODEL_FILE}" if folder.exists() else "does not exist"
        inside = next(folder.glob(f"*/{MODEL_FILE}"), None)
        way_out = f"did you mean {inside.parent}?" if inside else "`train` makes one"
        raise InputError(f"{folder} {cause}; {way_out}")
    try:
        content = json.loads(file.read_bytes())
        if content["format_version"] != FORMAT_VERSION:
            raise InputError(
                f"{file} has format version {content['format_version']}, "
                f"and this Sideband reads {FORMAT_VERSION}: upgrade Sideband"
            )
        model = Model(
            from_settings(content["features"]),
            Graph.load(folder),
            Envelope(**{key: _range(value) for key, value in content["envelope"].items()}),
            dict(content["card"]),
            content["healthy"],
            folder.resolve().name,
            Needs.from_json(content["needs"]),
        )
        intact = model.digest.hex() == content["digest"]
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{file} is damaged: it has no {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{file} is damaged: {error}") from None
    if not intact:
        raise InputError(f"{folder} does not match its digest: its files were changed or mixed")
    return model

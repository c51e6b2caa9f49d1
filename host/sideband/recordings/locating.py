"""The file that a manifest means, when it was written on another system."""

import os
from pathlib import Path, PureWindowsPath

from sideband.recordings.quantities import plain


class Locator:
    def __init__(self, folder: Path):
        self._folder = folder
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, written: str) -> Path | None:
        """Allow backslashes, another case, and a full path from where the folder used to be."""
        if written and os.path.isfile(self._folder / written):
            return Path(os.path.normpath(self._folder / written))
        path = PureWindowsPath(written.strip('"'))
        tails = [path.parts[at:] for at in range(1, len(path.parts))]
        for parts in tails if path.anchor else [path.parts]:
            found = self._folder
            for part in parts:
                found = self._child(found, part)
            if os.path.isfile(found):
                return Path(os.path.normpath(found))
        return None

    def _child(self, folder: Path, name: str) -> Path:
        if os.path.exists(folder / name) or not os.path.isdir(folder):
            return folder / name
        if folder not in self._listings:
            self._listings[folder] = {}
            for child in os.listdir(folder):
                self._listings[folder].setdefault(plain(child), []).append(child)
        alike = self._listings[folder].get(plain(name), [])
        return folder / (alike[0] if len(alike) == 1 else name)

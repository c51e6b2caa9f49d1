"""The two feature settings that a recipe may leave to the data set: the signal and the sensor."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sideband.recordings import Dataset, Recording, supply_hz
from sideband.training.recipe import Recipe
from sideband.training.space import FEATURES, Option, Space

# From all over the data set: a motor may be at rest, and one class may shake at a single frequency.
_RECORDINGS_LOOKED_AT = 5


def suited_to(recipe: Recipe, dataset: Dataset) -> Recipe:
    """Settle `signal = "auto"`, and turn `sensor = "every"` into an option for each channel."""
    options = recipe.space.slots[FEATURES]
    if not any(
        o.settings.get("signal") == "auto" or o.settings.get("sensor") == "every" for o in options
    ):
        return recipe
    places = np.linspace(0, len(dataset.entries) - 1, _RECORDINGS_LOOKED_AT).round().astype(int)
    recordings = (dataset.entries[at].load() for at in np.unique(places))
    seen = [(len(each.samples), _like_current(each)) for each in recordings]
    channels = min(count for count, _ in seen)
    current = channels in (1, 3) and 2 * sum(like for _, like in seen) > len(seen)
    signal = "current" if current else "vibration"
    settled = [each for option in options for each in _settled(option, signal, channels)]
    return replace(recipe, space=Space({**recipe.space.slots, FEATURES: settled}))


def _like_current(recording: Recording) -> bool:
    return recording.unit in ("A", "V") and supply_hz(recording) is not None


def _settled(option: Option, signal: str, channels: int) -> Iterator[Option]:
    if option.settings.get("signal") == "auto":
        option = replace(option, settings={**option.settings, "signal": signal})
    if option.settings.get("sensor") != "every":
        yield option
        return
    for sensor in [*["sum"] * (channels > 1), *range(1, channels + 1)]:
        name = f"{option.name} of {'the sum' if sensor == 'sum' else f'sensor {sensor}'}"
        settings = {**option.settings, "sensor": sensor}
        yield replace(option, name=name, settings=settings, any_sensor=option.name)

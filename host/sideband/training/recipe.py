"""Recipes: short TOML files that say what to search, and how to score it."""

import dataclasses
import difflib
import math
import re
import tomllib
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from sideband import features
from sideband.errors import InputError
from sideband.recordings.decoding import decode
from sideband.spelling import hint
from sideband.training import registry
from sideband.training.space import CLASSIFIERS, FEATURES, Choice, Dimension, Option, Range, Space

FOLDER = Path(__file__).with_name("recipes")
FORMAT_VERSION = 1
MAX_BYTES = 100_000
MAX_TRIALS = 10_000
MAX_CONTENDERS = 500
MAX_LENGTH = 100
_KEYS = [
    *("version", "description", "compare", "sections"),
    *(FEATURES, "steps", CLASSIFIERS, "search", "validation"),
]
# With the words that only a recipe knows: see sensors.py.
_FEATURE_WORDS = {"signal": ["auto", "current", "vibration"], "sensor": ["every", "sum", "each"]}

T = TypeVar("T")


def _within(default: Any, low: float, high: float) -> Any:
    return dataclasses.field(default=default, metadata={"within": (low, high)})


def _one_of(*words: str) -> Any:
    return dataclasses.field(default=words[0], metadata={"words": words})


@dataclass(frozen=True)
class Search:
    method: str = _one_of("grid", "random", "tpe")
    trials: int = _within(20, 1, MAX_TRIALS)
    random_trials: int = _within(10, 1, MAX_TRIALS)
    score: str = _one_of("balanced_accuracy", "log_loss")
    margin: float = _within(0.0, 0, 1000)
    balance: bool = True


@dataclass(frozen=True)
class Validation:
    outer_folds: int = _within(5, 2, 1000)
    inner_folds: int = _within(4, 2, 1000)
    row_wise_folds: int = _within(5, 2, 1000)
    repeats: int = _within(1, 1, 100)
    holdout: float = _within(0.0, 0, 0.9)


@dataclass(frozen=True)
class Recipe:
    name: str
    text: str
    description: str
    space: Space
    compare: list[str]
    search: Search
    validation: Validation
    sections: list[str]

    @property
    def contenders(self) -> dict[str, Space]:
        """These are scored side by side. Within each, the search chooses."""
        return self.space.split(self.compare)


def shipped() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def descriptions() -> dict[str, str]:
    """Of the shipped recipes, which need none of their extras to be listed."""
    return {name: tomllib.loads(text_of(name))["description"] for name in shipped()}


def text_of(recipe: str) -> str:
    """Only a user's file is checked, for that imports every classifier that it names."""
    if recipe in shipped():
        return (FOLDER / f"{recipe}.toml").read_text("utf-8")
    return load_recipe(recipe).text


def load_recipe(recipe: str | Path | Recipe) -> Recipe:
    """A shipped recipe by its name, or a TOML file."""
    if isinstance(recipe, Recipe):
        return recipe
    path = FOLDER / f"{recipe}.toml" if recipe in shipped() else Path(recipe)
    if not path.is_file():
        raise InputError(f"there is no recipe or file {str(recipe)!r}{hint(recipe, shipped())}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is no recipe: it is larger than {MAX_BYTES:,} bytes")
    # Text pasted from a page has other spaces, and macOS stores accents apart.
    text = unicodedata.normalize("NFC", decode(path.read_bytes())[0])
    lines = [re.sub(r"[^\S\t]", " ", line) for line in text.splitlines()]
    try:
        return _parse(path.stem, "\n".join([*lines, ""]))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        shown = f" in {lines[int(place[1]) - 1].strip()[:100]!r}" if place else ""
        raise InputError(
            f"{path} is not valid TOML: {error}{shown}. Write each line as key = value, with text "
            'in "straight quotes", numbers as 0.5, and true or false in small letters'
        ) from None
    except InputError as error:
        raise InputError(f"{recipe}: {error}") from None


def _known(word: Any, known: Collection[str], what: str) -> str:
    if not isinstance(word, str) or word not in known:
        raise InputError(f"{word!r} is not {what}{hint(word, known)}")
    return word


def _key(key: str, known: Collection[str], what: str) -> str:
    """In TOML, a line that is added at the end belongs to the last table."""
    if key in _KEYS:
        raise InputError(f"{key} is not {what}: move it above the first [table]")
    return _known(key, known, what)


def _typed(value: Any, kind: type, where: str) -> Any:
    if type(value) is kind or (kind is float and type(value) is int):
        return value
    words = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    words |= {list: "a list", dict: "a table"}
    raise InputError(f"{where} must be {words[kind]}, not {value!r}")


def _parse(name: str, text: str) -> Recipe:
    content = tomllib.loads(text)
    for key in content:
        _known(key, _KEYS, "a key of a recipe")
    if content.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"this Sideband reads recipes of version {FORMAT_VERSION}: upgrade it")
    slots = {FEATURES: _options(content.get(FEATURES), FEATURES, features.KINDS)}
    for slot, options in _typed(content.get("steps", {}), dict, "[steps]").items():
        _key(slot, [slot], "a step")
        slots[slot] = _options(options, f"steps.{slot}", registry.STEPS)
    slots[CLASSIFIERS] = _options(content.get(CLASSIFIERS), CLASSIFIERS, registry.CLASSIFIERS)
    search = _table(Search, content.get("search", {}), "[search]")
    space, compare = Space(slots), _words(content, "compare", slots)
    _check_whole(space, compare, search)
    return Recipe(
        name,
        text,
        _typed(content.get("description", ""), str, "description"),
        space,
        compare,
        search,
        _table(Validation, content.get("validation", {}), "[validation]"),
        _words(content, "sections", registry.SECTIONS),
    )


def _listed(given: Any, where: str) -> list[Any]:
    return [given] if isinstance(given, str) else _typed(given, list, where)


def _words(content: Mapping[str, Any], key: str, known: Collection[str]) -> list[str]:
    words = _listed(content.get(key, []), key)
    return list(dict.fromkeys(_known(word, known, f"known to `{key}`") for word in words))


def _table(kind: type[T], table: Any, where: str) -> T:
    fields = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    for key, value in _typed(table, dict, where).items():
        field = fields[_key(key, fields, f"a key of {where}")]
        _typed(value, type(field.default), f"{key} in {where}")
        if words := field.metadata.get("words"):
            _known(value, words, f"a {key} of {where}")
        if (span := field.metadata.get("within")) and not span[0] <= value <= span[1]:
            raise InputError(f"{key} in {where} must be from {span[0]} to {span[1]}, not {value}")
    return kind(**table)


def _options(given: Any, where: str, kinds: Mapping[str, str]) -> list[Option]:
    if not given:
        raise InputError(f"{where} names nothing: give one or more of {', '.join(kinds)}")
    return [_option(each, where, kinds) for each in (given if isinstance(given, list) else [given])]


def _option(given: Any, where: str, kinds: Mapping[str, str]) -> Option:
    table = {"kind": given} if isinstance(given, str) else dict(_typed(given, dict, where))
    if "kind" not in table:
        near = "".join(f", not {key!r}" for key in difflib.get_close_matches("kind", table, n=1))
        raise InputError(f"each of {where} needs the key 'kind'{near}")
    kind = _known(table.pop("kind"), kinds, f"a kind of {where}")
    name = _typed(table.pop("name", kind), str, f"name in {where}")
    rival = _typed(table.pop("rival", False), bool, f"rival in {where}")
    without = _listed(table.pop("without", []), f"without in {where}")
    types = registry.settings_of(kinds[kind])
    known = [*types, *["columns"] * (where == FEATURES)]
    for key, value in table.items():
        _key(key, [*known, "name", "rival", "without"], f"a setting of {kind}")
        if isinstance(value, dict):
            table[key] = _dimension(value, f"{key} of {kind}")
        else:
            _plain(value, f"{key} of {kind}")
        if types.get(key) in (int, float):
            for each in _examples(table[key]):
                _typed(each, types[key], f"{key} of {kind}")
        if where == FEATURES and key in _FEATURE_WORDS and isinstance(value, str):
            _known(value, _FEATURE_WORDS[key], f"a {key} of {kind}")
        if where == FEATURES and isinstance(table[key], Range):
            raise InputError(f"{key} of {kind} is a range, and features take only a choice")
    return Option(kind, name, table, rival, without)


def _examples(setting: Any) -> Sequence[Any]:
    """Values of every type that a search can give this setting."""
    if isinstance(setting, Range):
        return [setting.start if setting.whole else float(setting.start)]
    return setting.values if isinstance(setting, Choice) else [setting]


def _plain(value: Any, where: str) -> None:
    if isinstance(value, list):
        for item in value:
            _plain(item, where)
    elif not isinstance(value, str | int | float) or value != value:
        raise InputError(f"{where} must be a number, text or a list of them, not {value}")
    elif isinstance(value, str) and re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", value):
        raise InputError(f"{where} is the text {value!r}: write a number without quotes, as 0.5")


def _dimension(table: dict[str, Any], where: str) -> Dimension:
    forms = ["choice", "uniform", "log", "int", "log_int"]
    given = [
        key
        for key in table
        if _known(key, [*forms, "start", "lengths"], f"a key of {where}") in forms
    ]
    if len(given) != 1:
        raise InputError(f"{where} needs exactly one of {', '.join(forms)}")
    form = given[0]
    values = _typed(table[form], list, f"{form} in {where}")
    _plain(values, where)
    if form == "choice":
        if not values or len(table) > 1:
            raise InputError(f"{where} needs a list of values, and nothing else")
        return Choice(values)
    log, whole = form.startswith("log"), form.endswith("int")
    ends = [_typed(value, int if whole else float, f"each end of {where}") for value in values]
    if len(ends) != 2 or not (0 if log else -math.inf) < ends[0] <= ends[1] < math.inf:
        raise InputError(f"{where} needs [low, high]{', above zero' * log}, not {values}")
    middle = math.sqrt(ends[0] * ends[1]) if log else sum(ends) / 2
    start = table.get("start", round(middle) if whole else middle)
    if not ends[0] <= _typed(start, int if whole else float, f"start of {where}") <= ends[1]:
        raise InputError(f"start of {where} must lie in {values}, not at {start}")
    lengths = _typed(table.get("lengths", []), list, f"lengths of {where}")
    if not all(type(length) is int and 0 < length <= MAX_LENGTH for length in lengths):
        raise InputError(f"lengths of {where} must be from 1 to {MAX_LENGTH}, not {lengths}")
    return Range(ends[0], ends[1], log, whole, start, lengths)


def _check_whole(space: Space, compare: list[str], search: Search) -> None:
    steps = list(space.slots)[1:-1]
    size = 1
    for slot, options in space.slots.items():
        for step in (step for option in options for step in option.without):
            _known(step, steps, "one of the [steps]")
        names = [option.name for option in options]
        if slot in compare and len(set(names)) < len(names):
            raise InputError(f"two {slot} options have one name: give each a `name` of its own")
        if slot not in compare and any(option.rival for option in options):
            raise InputError(f"{slot} has a rival: add {slot!r} to `compare`")
        if search.method == "grid" or slot == FEATURES:
            size *= sum(map(_grid_size, options))
    if size > MAX_TRIALS:
        raise InputError(f"its grid has {size:,} points, over {MAX_TRIALS:,}: search at random")
    if math.prod(len(space.slots[slot]) for slot in compare) > MAX_CONTENDERS:
        raise InputError(f"it compares more than {MAX_CONTENDERS} contenders: compare less")
    if all(each.rival for each in space.split(compare).values()):
        raise InputError("every contender is a rival, so none can become the model")


def _grid_size(option: Option) -> int:
    size = 1
    for key, dimension in option.dimensions.items():
        if isinstance(dimension, Range):
            raise InputError(
                f"{key} of {option.kind} is a range: set method in [search] to 'random' or 'tpe'"
            )
        size *= len(dimension.values)
    return size

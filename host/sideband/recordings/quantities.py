"""Units, and the words in which files state a sample rate."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from sideband.recordings.limits import MAX_CELL_LENGTH

NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"

_PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "μ": 1e-6, "n": 1e-9, "p": 1e-12, "k": 1e3}
_PREFIXES |= {"milli": 1e-3, "micro": 1e-6, "nano": 1e-9, "kilo": 1e3}
_BASES = {
    "A": r"a|amps?|amp[eè]res?",
    "V": r"v|volts?",
    "s": r"s|secs?|seconds?|sekunden?",
    "Hz": r"hz|sa?/s|sps|samples/s(?:ec(?:ond)?)?",
}
_UNITS = {base: re.compile(f"({'|'.join(_PREFIXES)})(?:{words})") for base, words in _BASES.items()}
_WORDS = {"min": 60.0, "mins": 60.0, "minutes": 60.0, "hr": 3600.0, "hours": 3600.0}
_WORDS |= {"millis": 1e-3, "micros": 1e-6}
_INTERVAL = re.compile(
    r"(sampl(e|ing)|time|x|horizontal|wf)(interval|period|step|inc(r(ement)?)?)"
    r"|t?interval|increment|delta[xt]|dt|ts|tinc|hresolution|sample?time|clock"
)
_RATE = re.compile(
    r"(adc|trigger|waveform)?(sampl(e|ing)|scan|acquisition)(rate|freq(uency)?)((per)?ch(annel)?)?"
    r"|samplespersec(ond)?|sampling|(data)?rate|fs|sr|abtast(rate|frequenz)"
    r"|(fréquenced)?échantillonnage"
)
# These may be of something else, such as a serial port.
_VAGUE = ("clock", "rate", "datarate", "interval")
_TIME_UNIT = re.compile(r"(time|hor(z|izontal)|[hx])units?:?")
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")
_SUFFIXED = re.compile(r"(.+?)(\s*/\s*|\s+in\s+|[\s_]+)([^\s_/]+)")
# As in currentmA, Ia-mA, and Ia..mA. or Ia_mA_, which R and MATLAB make of Ia (mA).
_JOINED = re.compile(r"(.*[a-z\d])(mA|mV|Ms|Us|Sec|Millis|Micros)()")
_LEADING = re.compile(r"([mkuµμ]A|mV)[\W_]*(?:L?\d|[A-Ca-c])")  # mA1
_CHANNEL = re.compile(r"(CH\d+)([AV])")
_AMID = re.compile(r"(.*?)[\W_]+([mkuµμ]A|mV|[muµμ]s)(?:[\W_]+(.*))?")
# Units that no phase or terminal is named like, as one is like N, C or W.
FOREIGN_UNIT = r"m?g|Nm|k?Pa|mT|dB|(?i:m/s(?:\^?2|²)?|mm/s|rpm|kw|deg[cf]?|°c?)"  # of no current
_OTHER_UNIT = rf"{FOREIGN_UNIT}|(?i:%|pu|counts|lsb)"
_OTHER_SUFFIXED = re.compile(rf"(.+?)[\s_/]+({_OTHER_UNIT})")
# As in `Ia at 1450 rpm`.
_NO_UNIT = re.compile(r"(?i)i_g|.*[\s_][\d.,]+[\s_]+(rpm|nm|kw|%|db|deg[cf]?|°c?)")
_QUALIFIER = re.compile(r"(?:(?<=[mk][av])|(?<=^v)| )(?:ac|dc|pk|peak)$|(?<=[av])[ _]?rms$")


def plain(text: str) -> str:
    """Text without the differences that nobody means: case, width, and how accents are stored."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def key(text: str) -> str:
    """Plain text without its spaces and underscores."""
    return re.sub(r"[\s_]+", "", plain(text))


def parse_unit(text: str) -> tuple[str, float] | None:
    """`mA` is ("A", 0.001). None for any but a current, voltage, time or rate."""
    word = _QUALIFIER.sub("", plain(text).strip("()[] "))
    if word in _WORDS:
        return "s", _WORDS[word]
    if re.fullmatch("[np][av]", word) and not re.search("[np][AV]", text):
        return None  # Pa is no picoampere
    for base, pattern in _UNITS.items():
        if found := pattern.fullmatch(word):
            large = {"m": 1e6} if base == "Hz" else {}  # nobody samples in millihertz
            return base, (_PREFIXES | large)[found[1]]
    return None


def is_unit(text: str) -> bool:
    return bool(parse_unit(text) or re.fullmatch(_OTHER_UNIT, text))


def split_units(headings: list[str]) -> list[tuple[str, str]]:
    """The name and unit in each of `Ia (mA)`, `t/ms` and `time_s`. In `Phase A`, A is no unit."""
    endings = {plain(heading).rstrip(")]")[-1:] for heading in headings}
    parts = []
    for heading in headings:
        name, unit = heading, ""
        if _ends_in_a_phase(heading, headings):
            pass
        elif found := _LEADING.fullmatch(heading):
            unit = found[1]
        elif found := _BRACKETED.fullmatch(heading):
            if not (plain(found[2]) in ("a", "b", "c") and {"a", "b"} <= endings):
                name, unit = found[1], found[2].strip()
        elif (found := _SUFFIXED.fullmatch(heading)) and parse_unit(found[3]):
            letter = plain(found[3])
            sibling = {"a": "b", "v": "w"}.get(letter)
            phase = letter == "a" and plain(found[1]).startswith(("cha", "volt", "vib", "acc"))
            if sibling not in endings and not phase:
                name, unit = found[1], found[3]
        elif "b" not in endings and (found := _CHANNEL.fullmatch(heading)):
            name, unit = found[1], found[2]
        elif found := _JOINED.fullmatch(heading) or _AMID.fullmatch(heading):
            name, unit = f"{found[1]} {found[3] or ''}".strip(), found[2]
        elif len(heading) > 1 and parse_unit(heading) and plain(heading) not in ("ua", "uv", "us"):
            unit = heading
        elif (found := _OTHER_SUFFIXED.fullmatch(heading)) and not _NO_UNIT.fullmatch(heading):
            name, unit = heading, found[2]
        parts.append((name, unit))
    # In I(L1), or in Probe (1) beside Probe (2), the brackets are part of the name.
    names = [name for name, _ in parts] + ["I", "V"]
    return [
        (heading, "") if unit and not parse_unit(unit) and names.count(name) > 1 else (name, unit)
        for heading, (name, unit) in zip(headings, parts, strict=True)
    ]


def _ends_in_a_phase(heading: str, headings: list[str]) -> bool:
    """`I (V)` beside `I (U)` is not in volts, nor is `I_s` in seconds, nor `Grid Ua` in µA."""
    found = re.fullmatch(r"(.*[\W_])([sv]|ua)([)\]]?)", plain(heading))
    if not found:
        return False
    others = {"v": ["u"], "s": ["r", "t"], "ua": ["ub", "ia"]}[found[2]]
    siblings = {found[1] + other + found[3] for other in others}
    return key(heading) == "is" or not siblings.isdisjoint(map(plain, headings))


def stated_rate_hz(pairs: Iterable[tuple[str, str]]) -> float | None:
    """The rate that named values give, such as ("Sample Interval", "2 ms") or ("fs", "1000")."""
    rates: dict[tuple[bool, bool], float] = {}
    pairs = list(pairs)
    time_units = [text for name, text in pairs if _TIME_UNIT.fullmatch(key(name))]
    usual = {"s": next(filter(parse_unit, time_units), "s"), "Hz": "Hz"}
    for heading, text in pairs:
        heading, text = heading[:MAX_CELL_LENGTH], text[:MAX_CELL_LENGTH]
        name, named_unit = split_units([heading.strip(" #%:=\t")])[0]
        name = re.sub(r"\W", "", key(name))
        base = "s" if _INTERVAL.fullmatch(name) else "Hz" if _RATE.fullmatch(name) else None
        found = (
            re.fullmatch(rf"(\d+(?:\s\d{{3}})+|{NUMBER})\s*([^\d\s.]*)\D*", text.strip())
            if base
            else None
        )
        if base is None or found is None:
            continue
        written = "kHz" if found[2] in ("k", "K") else found[2]
        unit = parse_unit(written or named_unit or usual[base] * (name != "sampling"))
        base = unit[0] if unit and name == "sampling" else base  # only its unit says which it is
        if unit is None or unit[0] != base or (name == "clock" and not written):
            continue
        value = to_float(found[1], grouped=base == "Hz" and unit[1] == 1) * unit[1]
        if 1e-15 < value < 1e15:
            # A scope's "sample rate" can be that of its converter, and the interval the file's.
            doubt = (name in _VAGUE, base == "Hz")
            rates.setdefault(doubt, float(f"{1 / value if base == 's' else value:.12g}"))
    return rates[min(rates)] if rates else None


def to_float(text: str, grouped: bool = False) -> float:
    """A typed number. If it can only be large (`grouped`), 10,000 and 10.000 are ten thousand."""
    if not grouped:
        with suppress(ValueError):
            return float(text)
    text = re.sub(r"[\s']", "", plain(text)).replace("−", "-")
    found = re.fullmatch(r"([1-9]\d{0,2}([.,])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?", text)
    if found and (grouped or found[3]):
        text = found[1].replace(found[2], "") + (found[3] or "")
    return float(text.replace(",", "."))

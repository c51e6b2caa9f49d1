"""What to tell someone who typed a word that is not known."""

import difflib
import unicodedata
from collections.abc import Collection

_MOST_LISTED = 30


def hint(word: object, known: Collection[str]) -> str:
    """The end of a message about it: the nearest known word, or else a list of them."""
    plain = unicodedata.normalize("NFKC", str(word)).lower()
    spelling = {each.lower(): each for each in known}
    if close := difflib.get_close_matches(plain, spelling, n=1):
        return f": did you mean {spelling[close[0]]!r}?"
    listed = ", ".join(list(known)[:_MOST_LISTED]) + " ..." * (len(known) > _MOST_LISTED)
    return f": use one of {listed}" if known else ": it takes none"

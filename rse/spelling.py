"""When two spellings are one name or level. Files and estimators share this rule."""

import unicodedata
from collections.abc import Iterable


def spelling_key(text: str) -> str:
    """What is left of a name or a level without its letter case and its spare white space."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def only_ones(keys: Iterable) -> dict:
    """Each key's position, or -1 if it comes twice, as 1 does for the levels "1" and "01"."""
    positions: dict = {}
    for position, key in enumerate(keys):
        positions[key] = -1 if key in positions else position
    return positions

"""Upper and lower case in the template's language.

Python knows only the mappings that all languages share, and icu4py has none. These are the rules for
single languages in Unicode's SpecialCasing.txt, and CLDR's for Greek, Dutch and Armenian.
"""

import re
import unicodedata
from functools import partial

_composed = partial(unicodedata.normalize, "NFC")
_decomposed = partial(unicodedata.normalize, "NFD")

_TURKIC = ("tr", "az")
_DOT, _ACUTE, _DIAERESIS = "\u0307", "\u0301", "\u0308"
_BELOW = "[\u0316-\u0333]*"
_DOTTED = re.compile(f"([ij]{_BELOW}){_DOT}")
_UNDER_AN_ACCENT = re.compile(f"([IJ]{_BELOW})(?=[\u0300-\u0306\u0308-\u0314])")
_GREEK_WORD = re.compile("(?:[\u0386-\u03ce][\u0300-\u0345]*)+")
_GREEK_ACCENTS = "\u0300\u0301\u0342"
_GREEK_MARKS = re.compile(f"[{_GREEK_ACCENTS}\u0304\u0306\u0313\u0314]")
_TWO_VOWELS = re.compile(f"(?<=[ΑΕΗΙΟΥΩ])([\u0313\u0314]?[{_GREEK_ACCENTS}][ΙΥ])(?!{_DIAERESIS})")
_WORD = re.compile(r"[^-\s({\[<]+")


class Casing:
    def __init__(self, language: str) -> None:
        self._language = language

    def upper(self, text: str) -> str:
        if self._language == "el":
            return _composed(_GREEK_WORD.sub(_greek_capitals, _decomposed(text)).upper())
        if self._language == "hy":
            text = text.replace("և", "եվ")
        return self._finished(self._ready_to_raise(text).upper())

    def lower(self, text: str) -> str:
        if self._language in _TURKIC:
            text = _composed(text).replace("İ", "i").replace("I", "ı")
        elif self._language == "lt":  # An i keeps its dot under an accent.
            text = _UNDER_AN_ACCENT.sub(rf"\1{_DOT}", _decomposed(text))
        return self._finished(text.lower())

    def capitalize(self, text: str) -> str:
        if self._language == "nl" and text[:2].lower() == "ij":
            return "IJ" + self.lower(text[2:])
        end = next((at for at, c in enumerate(text) if at and not unicodedata.combining(c)), len(text))
        # Lowered whole, because a sigma is final only after a letter.
        rest = self.lower(text)[len(self.lower(text[:end])) :]
        return self._finished(self._ready_to_raise(text[:end]).capitalize()) + rest

    def title(self, text: str) -> str:
        return _WORD.sub(lambda word: self.capitalize(word[0]), text)

    def _ready_to_raise(self, text: str) -> str:
        if self._language in _TURKIC:
            return text.replace("i", "İ")
        return _DOTTED.sub(r"\1", _decomposed(text)) if self._language == "lt" else text

    def _finished(self, text: str) -> str:
        return _composed(text) if self._language == "lt" else text


def _greek_capitals(word: re.Match[str]) -> str:
    """Capitals drop their accents, but for the word "or". A diaeresis then keeps two vowels apart."""
    capitals = word[0].upper()
    if capitals == f"\N{GREEK CAPITAL LETTER ETA}{_ACUTE}":
        return capitals
    return _GREEK_MARKS.sub("", _TWO_VOWELS.sub(rf"\1{_DIAERESIS}", capitals))

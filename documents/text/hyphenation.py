"""Where a word may be divided, and the hyphen that shows it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

from engross.documents.text.fonts import Font
from engross.documents.text.memo import Memo
from engross.documents.text.shaping import Glyph, Shaper

SOFT_HYPHEN = "\xad"

Divider = Callable[[str], Iterator[int]]
"""Gives the offsets at which a word, with the punctuation around it, may be divided."""

_WORD = re.compile(r"[(\[\"'“‘„«]*([^\W\d_]{6,40})[)\]\"'”’“».,;:!?\s]*")
"""Letters alone, so that no address, code or number gains a hyphen."""
_FEWEST_LETTERS = 3
_CAPITALIZES_NOUNS = ("de",)


@lru_cache(maxsize=16)
def divider_for(language: str) -> Divider | None:
    """None for a language that has no patterns."""
    import pyphen

    name = pyphen.language_fallback(language)
    if name is None:
        return None
    patterns = pyphen.Pyphen(lang=name, left=_FEWEST_LETTERS, right=_FEWEST_LETTERS)
    has_capitals = language.partition("-")[0].lower() in _CAPITALIZES_NOUNS

    def points_in(word: str) -> list[int]:
        # A point that carries data would change the word's spelling.
        points = [int(point) for point in patterns.positions(word) if not point.data]
        patterns.hd.cache.clear()  # It has no bound, and ours has.
        return points

    points = Memo(points_in, len)

    def divide(text: str) -> Iterator[int]:
        # A word with a capital may be a name.
        if (word := _WORD.fullmatch(text)) and word[1][has_capitals:].islower():
            yield from (word.start(1) + point for point in points[word[1]])

    return divide


@lru_cache(maxsize=64)
def hyphen_of(font: Font) -> Glyph:
    """It looks like a hyphen and is copied as a soft one, so that a reader can join the word again."""
    [glyph], _ = Shaper(font, "Latn", "und", rtl=False).shape("-" if font.draws("-") else " ")
    return replace(glyph, shape=glyph.shape._replace(character=SOFT_HYPHEN))

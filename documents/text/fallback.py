"""Which font draws which part of a text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, partial

from fontTools.unicodedata import script as script_of
from icu4py.breakers import CharacterBreaker

from engross.documents.assets import scripts
from engross.documents.text.fonts import BOLD, Font, NoGlyphError, load_font
from engross.documents.text.memo import Memo
from engross.documents.text.shaping import check_cluster

LATIN = "Latn"
_SHARED_SCRIPTS = ("Zyyy", "Zinh", "Zzzz")
_WRITTEN_WITH_HAN = {"Hira": "Hani", "Kana": "Hani"}

# ASCII, the accented letters of Europe, dashes and quotes, and currency signs.
_PLAIN = [
    chr(code)
    for first, last in ((0x20, 0x7E), (0xA0, 0xAC), (0xAE, 0x17F), (0x2010, 0x2027), (0x20A0, 0x20C0))
    for code in range(first, last + 1)
]

# Joiners, variation selectors and emoji tags: they steer shaping and need no glyph.
_INVISIBLE = re.compile("[\u034f\u180b-\u180f\u200b-\u200d\u2060-\u2064\ufe00-\ufe0f\U000e0020-\U000e01ef]")
_SURROGATE = re.compile("[\ud800-\udfff]")

_Home = tuple[Font, str]
"""A font and a script."""


class FontChain:
    """Fonts in order of preference, then those for further scripts. Each is opened when first needed."""

    def __init__(self, files: Sequence[bytes], weight: int) -> None:
        self._files = files
        self._font = cache(lambda index: load_font(files[index], weight))
        self._script_font = cache(lambda name: load_font(scripts.font(name), weight))
        self._is_bold = weight == BOLD
        self._moves_from = cache(lambda home, rtl: Memo(partial(self._move, home, rtl), len))
        self.first = self._font(0)
        self.plain = frozenset(filter(self.first.draws, _PLAIN))
        """Characters that need no fallback, no reordering and no extra height."""

    def split(self, text: str, rtl: bool = False) -> list[tuple[str, Font, str]]:
        """Cut text into pieces of one font and one script. A letter stays with its marks."""
        if half := _SURROGATE.search(text):
            raise NoGlyphError(half[0])
        home = (self.first, LATIN)
        moves = self._moves_from(home, rtl)
        pieces = []
        start = end = 0
        for letter in CharacterBreaker(text, "und"):
            if move := moves[letter]:
                pieces.append((text[start:end], *home))
                start, home, moves = end, move, self._moves_from(move, rtl)
            end += len(letter)
        pieces.append((text[start:], *home))
        return [piece for piece in pieces if piece[0]]

    def _move(self, home: _Home, rtl: bool, letter: str) -> _Home | None:
        """Where a letter goes, or None if it stays with the text before it."""
        font, script = self._find(letter), script_of(letter[0])
        if script not in _SHARED_SCRIPTS:
            own = (font, _WRITTEN_WITH_HAN.get(script, script))
            return None if own == home else own
        # A space, or a sign that scripts share such as the danda, stays in its neighbour's font. So does
        # right-to-left punctuation, since some readers put text in order one font at a time.
        may_stay = rtl or letter == " " or font is not self.first or _INVISIBLE.match(letter)
        return None if font is home[0] or (may_stay and _draws(home[0], letter)) else (font, LATIN)

    def _find(self, letter: str) -> Font:
        check_cluster(letter)
        for font in self._fonts_for(letter):
            if _draws(font, letter):
                return font
        # Blame a character that no font has, or else the mark that its base's font lacks.
        if len(letter) > 1:
            for character in letter:
                self._find(character)
        raise NoGlyphError(_INVISIBLE.sub("", letter)[-1])

    def _fonts_for(self, letter: str) -> Iterator[Font]:
        yield from map(self._font, range(len(self._files)))
        own = scripts.names(bold=self._is_bold, scripts=map(script_of, letter))
        # A sign that belongs to no script, such as the baht's, may be in any of them.
        yield from map(self._script_font, own or scripts.names(bold=self._is_bold))


def _draws(font: Font, letter: str) -> bool:
    """HarfBuzz takes an accented letter whole or in parts, whichever the font has."""
    visible = _INVISIBLE.sub("", letter)
    spellings = (visible, unicodedata.normalize("NFD", visible), unicodedata.normalize("NFC", visible))
    return any(all(map(font.draws, spelling)) for spelling in spellings)

"""Which font draws which part of a text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from fontTools.unicodedata import script as script_of

from engross.documents.text.fonts import Font, NoGlyphError, load_font
from engross.documents.text.memo import Memo
from engross.documents.text.shaping import check_cluster

LATIN = "Latn"
_SHARED_SCRIPTS = ("Zyyy", "Zinh", "Zzzz")
_VIRAMA = 9
"""The combining class of the signs that join Indic consonants."""

# ASCII, the accented letters of Europe, dashes and quotes, and currency signs.
_PLAIN = [
    chr(code)
    for first, last in ((0x20, 0x7E), (0xA0, 0xAC), (0xAE, 0x17F), (0x2010, 0x2027), (0x20A0, 0x20C0))
    for code in range(first, last + 1)
]

# Joiners, variation selectors and emoji tags: they steer shaping and need no glyph.
_INVISIBLE = re.compile("[\u034f\u180b-\u180f\u200b-\u200d\u2060-\u2064\ufe00-\ufe0f\U000e0020-\U000e01ef]")


class FontChain:
    """Fonts in order of preference. Each is opened when a character first needs it."""

    def __init__(self, files: Sequence[bytes], weight: int) -> None:
        self._files = files
        self._font = cache(lambda index: load_font(files[index], weight))
        self._first_with = Memo(self._find, len)
        self.first = self._font(0)
        self.plain = frozenset(filter(self.first.draws, _PLAIN))
        """Characters that need no fallback, no reordering and no extra height."""

    def split(self, text: str, rtl: bool = False) -> list[tuple[str, Font, str]]:
        """Cut text into pieces of one font and one script."""
        pieces: list[tuple[list[str], Font, str]] = []
        font, script = self.first, LATIN
        for letter in _letters(text):
            own_script = script_of(letter[0])
            shared = own_script in _SHARED_SCRIPTS
            chosen = self._first_with[letter]
            # A space, or a sign that scripts share such as the danda, stays in its neighbour's font. So does
            # right-to-left punctuation, since some readers put text in order one font at a time.
            if shared and (rtl or letter == " " or chosen is not self.first) and _draws(font, letter):
                chosen = font
            wanted = script if shared and chosen is font else LATIN if shared else own_script
            if not pieces or chosen is not font or wanted != script:
                font, script = chosen, wanted
                pieces.append(([], font, script))
            pieces[-1][0].append(letter)
        return [("".join(letters), font, script) for letters, font, script in pieces]

    def _find(self, letter: str) -> Font:
        check_cluster(letter)
        for index in range(len(self._files)):
            font = self._font(index)
            if _draws(font, letter):
                return font
        # Blame a character that no font has, or else the mark that its base's font lacks.
        if len(letter) > 1:
            for character in letter:
                self._find(character)
        raise NoGlyphError(_INVISIBLE.sub("", letter)[-1])


def _letters(text: str) -> Iterator[str]:
    """Each character with its marks and the letters joined to it, which must share its font."""
    start = 0
    for index, (previous, character) in enumerate(pairwise(text), 1):
        is_mark = unicodedata.category(character)[0] == "M" or _INVISIBLE.match(character)
        is_joined = unicodedata.combining(previous) == _VIRAMA and script_of(character) == script_of(previous)
        if not (is_mark or is_joined):
            yield text[start:index]
            start = index
    yield text[start:]


def _draws(font: Font, letter: str) -> bool:
    """HarfBuzz takes an accented letter whole or in parts, whichever the font has."""
    visible = _INVISIBLE.sub("", letter)
    spellings = (visible, unicodedata.normalize("NFD", visible), unicodedata.normalize("NFC", visible))
    return any(all(map(font.draws, spelling)) for spelling in spellings)

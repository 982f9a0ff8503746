"""Which font draws which part of a text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, pairwise
from operator import itemgetter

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
_WORD = re.compile(" [^ ]*|[^ ]+")

_Piece = tuple[str, Font, str]
"""Text, its font and its script."""


class FontChain:
    """Fonts in order of preference. Each is opened when a character first needs it."""

    def __init__(self, files: Sequence[bytes], weight: int) -> None:
        self._files = files
        self._font = cache(lambda index: load_font(files[index], weight))
        self._first_with = Memo(self._find, len)
        self._pieces = Memo(self._split_word, lambda key: len(key[0]))
        self.first = self._font(0)
        self.plain = frozenset(filter(self.first.draws, _PLAIN))
        """Characters that need no fallback, no reordering and no extra height."""

    def split(self, text: str, rtl: bool = False) -> list[_Piece]:
        """Cut text into pieces of one font and one script."""
        font, script = self.first, LATIN
        pieces: list[_Piece] = []
        for word in _WORD.findall(text):
            pieces += self._pieces[word, font, script, rtl]
            _, font, script = pieces[-1]
        return _merged(pieces)

    def _split_word(self, key: tuple[str, Font, str, bool]) -> list[_Piece]:
        """The key has the font and script of the text before the word."""
        word, font, script, rtl = key
        pieces = []
        for letter in _letters(word):
            first_choice, own_script = self._first_with[letter], script_of(letter[0])
            # A space, or a sign that scripts share such as the danda, stays in its neighbour's font. So does
            # right-to-left punctuation, since some readers put text in order one font at a time.
            may_stay = rtl or letter == " " or first_choice is not self.first
            if own_script not in _SHARED_SCRIPTS:
                font, script = first_choice, own_script
            elif first_choice is not font and not (may_stay and _draws(font, letter)):
                font, script = first_choice, LATIN
            pieces.append((letter, font, script))
        return _merged(pieces)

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


def _merged(pieces: list[_Piece]) -> list[_Piece]:
    alike = groupby(pieces, itemgetter(1, 2))
    return [("".join([piece[0] for piece in same]), font, script) for (font, script), same in alike]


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

"""Shaping, to exactly one glyph for each character.

HarfBuzz turns characters into clusters of a font's glyphs, in any number and order. Here a cluster's
first character carries the whole drawing and the others are blank, and the embedded font is built to
match. So every PDF reader finds the given characters in the given order, whatever the script.
"""

import threading
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import uharfbuzz as hb

from engross.documents.text.fonts import Font, NoGlyphError
from engross.documents.text.memo import Memo
from engross.schemas.errors import LimitExceeded

MAX_CLUSTER = 32
"""Characters drawn as one letter. Unicode's stream-safe text has at most 30 marks in a row."""

Drawing = tuple[tuple[int, int, int], ...]
"""Glyphs of the font file, each with its offset across and up."""

_Cluster = tuple[str, tuple[int, ...]]
"""Characters, and four numbers for each part that HarfBuzz made of them: glyph, advance and two offsets."""

_NOT_DEFINED = 0
"""The glyph that a font draws as a box."""


class Shape(NamedTuple):
    """What one code of an embedded font means and draws."""

    character: str
    drawing: Drawing
    width: int


@dataclass(slots=True, eq=False)
class Glyph:
    shape: Shape
    advance: int
    """The shape's width, less any kerning."""
    starts_cluster: bool
    above: int
    below: int


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.buffer = hb.Buffer()
        self.buffer.flags = hb.BufferFlags.REMOVE_DEFAULT_IGNORABLES


_scratch = _Scratch()


def check_cluster(text: str) -> None:
    if len(text) > MAX_CLUSTER:
        raise LimitExceeded(
            f"More than {MAX_CLUSTER} characters combine into one letter. Remove the extra marks."
        )


class Shaper:
    """Shapes text of one font, script and direction, a word at a time so that words can be reused."""

    def __init__(self, font: Font, script: str, language: str, rtl: bool) -> None:
        self._font = font
        self._script = script
        self._language = language
        self._rtl = rtl
        self._words = Memo(self._shape_word, len)
        self._clusters: Memo[_Cluster, list[Glyph]] = Memo(self._share_out, lambda cluster: len(cluster[0]))

    def shape(self, text: str) -> tuple[Sequence[Glyph], int]:
        """The glyphs in the order of the text, and their total advance."""
        words = self._words
        if " " not in text:
            return words[text]
        space, space_advance = words[" "]
        glyphs: list[Glyph] = []
        advance = -space_advance
        for word in text.split(" "):
            word_glyphs, word_advance = words[word]
            glyphs += word_glyphs
            glyphs += space
            advance += word_advance + space_advance
        glyphs.pop()
        return glyphs, advance

    def _shape_word(self, word: str) -> tuple[Sequence[Glyph], int]:
        if not word:
            return (), 0
        buffer = _scratch.buffer
        buffer.clear_contents()
        buffer.add_str(word)
        buffer.direction = "rtl" if self._rtl else "ltr"
        buffer.script = self._script
        buffer.language = self._language
        hb.shape(self._font.harfbuzz, buffer)

        # HarfBuzz numbers a cluster by its first character, and lists its parts from left to right.
        parts: list[tuple[int, ...]] = [()] * len(word)
        for info, at in zip(buffer.glyph_infos, buffer.glyph_positions or (), strict=True):
            parts[info.cluster] += (info.codepoint, at.x_advance, at.x_offset, at.y_offset)
        texts: Iterable[str] = word
        if () in parts:
            starts = [index for index, part in enumerate(parts) if part or not index]
            texts = [word[start:end] for start, end in pairwise([*starts, len(word)])]
            parts = [parts[start] for start in starts]
        clusters = self._clusters
        glyphs = [glyph for cluster in zip(texts, parts, strict=True) for glyph in clusters[cluster]]
        return tuple(glyphs), sum([glyph.advance for glyph in glyphs])

    def _share_out(self, cluster: _Cluster) -> list[Glyph]:
        """Give each character of a cluster a glyph, and each that is no mere mark a share of the width."""
        text, numbers = cluster
        check_cluster(text)
        if _NOT_DEFINED in numbers[::4]:
            raise NoGlyphError(text[-1])
        parts = [numbers[start : start + 4] for start in range(0, len(numbers), 4)]
        advance = sum(part[1] for part in parts)
        spacing = [index for index, c in enumerate(text) if unicodedata.category(c) not in ("Mn", "Cf")]
        share = max(advance, 0) // (len(spacing) or 1)
        advances = [share if index in spacing else 0 for index in range(len(text))]
        advances[0] += advance - sum(advances)

        # Right to left, the first character is at the cluster's right end.
        x = advances[0] - advance if self._rtl else 0
        drawing = []
        above = below = 0
        for glyph, step, across, up in parts:
            drawing.append((glyph, x + across, up))
            x += step
            top, bottom = self._font.ink(glyph)
            above, below = max(above, top + up), max(below, bottom - up)

        # Kerned pairs share one shape. Added space goes into the width, where no reader takes it for a gap.
        width = max(advances[0], 0)
        if len(text) == len(parts) == 1 and advance:
            width = max(width, self._font.harfbuzz.get_glyph_h_advance(parts[0][0]))
        first = Glyph(Shape(text[0], tuple(drawing), width), advances[0], True, above, below)
        blanks = zip(text[1:], advances[1:], strict=True)
        return [first, *(Glyph(Shape(c, (), step), step, False, 0, 0) for c, step in blanks)]

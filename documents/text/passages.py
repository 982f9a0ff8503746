"""A paragraph's or a cell's text, shaped and ready to be broken to a width."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, count

from engross.documents.text import bidi
from engross.documents.text.fallback import LATIN, FontChain
from engross.documents.text.fonts import BOLD, EM, REGULAR, Font
from engross.documents.text.hyphenation import SOFT_HYPHEN, divider_for
from engross.documents.text.lines import TOLERANCE, Breaker, Line, Run, justified
from engross.documents.text.memo import Memo
from engross.documents.text.shaping import Glyph, Shape, Shaper
from engross.documents.tree import Span, Style, Text

SMALL = 0.85
"""The size of small text, relative to the text around it."""

SCRIPT = 0.68
"""Likewise, of raised and lowered text."""

_Key = tuple[tuple[Span, ...], float, bool]
"""Text, size and whether all of it is bold."""

_SHORT = 60
"""A text of fewer characters is most often a value that will not come again, and is not worth keeping."""

_NEWLINE = re.compile(f"\r\n|[{bidi.NEWLINES}]")
_SYLLABLE_END = re.compile(f"(?<=[a-z]{SOFT_HYPHEN})")
"""Shaping stops here, so that no ligature lies across a soft hyphen."""


@dataclass(slots=True, eq=False)
class Passage:
    unbroken: list[Line]
    """The lines that the text's own newlines make."""
    width: float
    """What it needs in order not to wrap."""
    language: str
    rtl: bool = False
    above: float = 0.0
    below: float = 0.0
    """How far tall scripts and stacked marks reach from the baseline."""
    _breakers: list[Breaker] | None = None
    _wrapped: tuple[float, list[Line]] | None = None
    _justified: tuple[tuple[float, bool], list[Line]] | None = None

    def longest_word(self) -> float:
        return max([breaker.longest_word for breaker in self._line_breakers()], default=0)

    def longest_number(self) -> float:
        return max([breaker.longest_number for breaker in self._line_breakers()], default=0)

    def justified(self, width: float, hyphenate: bool) -> list[Line]:
        """Every line fills the width, but for the last and those that the text itself ends."""
        if self.width <= width + TOLERANCE:
            return self.unbroken
        known = self._justified
        if known is None or known[0] != (width, hyphenate):
            divide = divider_for(self.language) if hyphenate else None
            lines = []
            for breaker in self._line_breakers():
                *full, last = breaker.lines(width, divide)
                lines += [*(justified(line, width) for line in full), last]
            known = self._justified = ((width, hyphenate), lines)
        return known[1]

    def lines(self, width: float) -> list[Line]:
        if self.width <= width + TOLERANCE:
            return self.unbroken
        wrapped = self._wrapped
        if wrapped is None or wrapped[0] != width:
            lines = [line for breaker in self._line_breakers() for line in breaker.lines(width)]
            wrapped = self._wrapped = (width, lines)
        return wrapped[1]

    def _line_breakers(self) -> list[Breaker]:
        if self._breakers is None:
            self._breakers = [Breaker(line, self.language) for line in self.unbroken]
        return self._breakers


class Composer:
    """Makes passages in one set of fonts and one language."""

    def __init__(self, files: Sequence[Sequence[bytes]], language: str) -> None:
        """`files` has the fonts for regular, bold, italic and bold italic."""
        self._chain = cache(
            lambda bold, italic: FontChain(files[bold + 2 * italic], BOLD if bold else REGULAR)
        )
        self._shaper = cache(lambda font, script, rtl: Shaper(font, script, language, rtl))
        self._passages = Memo(lambda key: self._compose(*key), _characters)
        self._sightings: Memo[int, Iterator[int]] = Memo(lambda _: count(), lambda _: 0)
        self._files = files
        self._language = language
        self.rtl = bidi.is_written_rtl(language)

    def speaking(self, language: str) -> Composer:
        return composer_for(tuple(map(tuple, self._files)), language)

    def passage(self, text: Text, size: float, bold: bool = False) -> Passage:
        if len(text) == 1 and len(text[0].text) < _SHORT:
            return self._compose(text, size, bold)
        # A long value would crowd out words that do come again, so a text is kept only once it has.
        key = (tuple(text), size, bold)
        return self._passages[key] if next(self._sightings[hash(key)]) else self._compose(*key)

    def _compose(self, spans: Text, size: float, bold: bool) -> Passage:
        runs = []
        width = 0.0
        for text, style in spans:
            chain = self._chain(bold or style.bold, style.italic)
            if self.rtl or not chain.plain.issuperset(text):
                return self._compose_in_pieces(spans, size, bold)
            if text:
                run = self._run(text, style, size, chain.first, LATIN, 0)
                runs.append(run)
                width += run.width
        return Passage([Line(runs, width)] if runs else [], width, self._language)

    def _compose_in_pieces(self, spans: Text, size: float, bold: bool) -> Passage:
        """Cut the spans by line, direction, font and script, where plain Latin needs no cuts."""
        rtl = bidi.starts_rtl("".join(span.text for span in spans), self.rtl)
        lines = []
        for written in _split_lines(spans):
            line, soft_hyphens = _without_soft_hyphens(written)
            runs = [
                self._run(piece, style, size, font, script, level)
                for text, style, level in _split_levels(line, rtl)
                for piece, font, script in self._chain(bold or style.bold, style.italic).split(
                    text, level % 2 == 1
                )
            ]
            lines.append(Line(runs, sum([run.width for run in runs]), soft_hyphens))
        while lines and not lines[-1].runs:
            lines.pop()
        above = below = 0.0
        for run in (run for line in lines for run in line.runs):
            glyphs = set(run.glyphs)
            above = max(above, run.size * max([glyph.above for glyph in glyphs]))
            below = max(below, run.size * max([glyph.below for glyph in glyphs]))
        width = max([line.width for line in lines], default=0)
        return Passage(lines, width, self._language, rtl, above / EM, below / EM)

    def _run(self, text: str, style: Style, size: float, font: Font, script: str, level: int) -> Run:
        glyphs, advance = self._shaper(font, script, level % 2 == 1).shape(text)
        if style.small:
            size *= SMALL
        if effect := style.effect:
            size *= SCRIPT if effect.script else 1
            if effect.blank:
                step = round(effect.blank * EM / size)
                glyphs = [Glyph(Shape(text[0], (), step), step, True, 0, 0)] * len(text)
                advance = step * len(text)
        return Run(text, glyphs, advance * size / EM, font, size, level, style.link, effect)


@lru_cache(maxsize=16)
def composer_for(files: tuple[tuple[bytes, ...], ...], language: str) -> Composer:
    """Templates with the same fonts and language share what has been shaped."""
    return Composer(files, language)


def _characters(key: _Key) -> int:
    return sum([len(span.text) for span in key[0]])


def _split_lines(spans: Text) -> list[list[Span]]:
    lines: list[list[Span]] = [[]]
    for text, style in spans:
        first, *others = _NEWLINE.split(text.replace("\ufeff", "").replace("\t", " "))
        lines[-1].append(Span(first, style))
        lines += [[Span(other, style)] for other in others]
    return lines


def _without_soft_hyphens(line: list[Span]) -> tuple[list[Span], Sequence[int]]:
    """And the offsets at which they stood, among the characters that are drawn."""
    whole = "".join([span.text for span in line])
    if SOFT_HYPHEN not in whole:
        return line, ()
    spans = [
        Span(syllable.replace(SOFT_HYPHEN, ""), style)
        for text, style in line
        for syllable in _SYLLABLE_END.split(text)
    ]
    return spans, list(accumulate(map(len, bidi.CONTROLS.sub("", whole).split(SOFT_HYPHEN)[:-1])))


def _split_levels(line: list[Span], rtl: bool) -> Iterator[tuple[str, Style, int]]:
    stretches = iter(bidi.stretches_of("".join([span.text for span in line]), rtl))
    level = left = 0
    for text, style in line:
        start = 0
        while start < len(text):
            if not left:
                level, left = next(stretches)
            piece = text[start : start + left]
            start, left = start + len(piece), left - len(piece)
            piece = bidi.CONTROLS.sub("", piece)
            for phrase in filter(None, bidi.PHRASE_END.split(piece) if level % 2 else [piece]):
                yield phrase, style, level

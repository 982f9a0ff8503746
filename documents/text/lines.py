"""Lines of glyphs, and where to break them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby, pairwise

from icu4py.breakers import LineBreaker

from engross.documents.text.bidi import PHRASE_END, visual_order
from engross.documents.text.fonts import EM, Font
from engross.documents.text.shaping import Glyph
from engross.schemas.errors import LayoutFault

TOLERANCE = 1e-6
"""Lengths this close are equal: sums of floats differ by their order."""

_BREAKING_SPACES = " \u3000"


@dataclass(slots=True, eq=False)
class Run:
    """Glyphs of one font, style and direction, in the order of the text."""

    text: str
    glyphs: Sequence[Glyph]
    """One for each character."""
    width: float
    font: Font
    size: float
    level: int
    link: str | None

    def left_to_right(self) -> Sequence[Glyph]:
        return self.glyphs[::-1] if self.level % 2 else self.glyphs


@dataclass(slots=True)
class Line:
    runs: list[Run]
    width: float
    """Without the space at which the line was broken."""

    @property
    def text(self) -> str:
        return "".join([run.text for run in self.runs])

    def placed(self, x: float) -> list[tuple[float, Run]]:
        """The runs in the order to draw them, each with its left edge if the line's is `x`."""
        placed, left = [], x
        for run in self.runs:
            if run.level:
                return self._placed_both_ways(x)
            placed.append((left, run))
            left += run.width
        return placed

    def _placed_both_ways(self, x: float) -> list[tuple[float, Run]]:
        """Readers turn each right-to-left phrase round by themselves, and keep the order of phrases."""
        lefts = {}
        for run in self.left_to_right():
            lefts[run], x = x, x + run.width
        phrases = groupby(self.runs, lambda run: run.level % 2 and not PHRASE_END.fullmatch(run.text))
        return [(lefts[run], run) for rtl, runs in phrases for run in (list(runs)[::-1] if rtl else runs)]

    def left_to_right(self) -> list[Run]:
        return [self.runs[index] for index in visual_order([run.level for run in self.runs])]


def too_narrow() -> LayoutFault:
    return LayoutFault(
        "A column is too narrow for a single letter. "
        "Use fewer columns, less nesting, a smaller font or a wider page."
    )


class Breaker:
    """Breaks one long line where Unicode's rules allow, and inside a word only if it has no room."""

    def __init__(self, line: Line, language: str) -> None:
        self._runs = line.runs
        self._text = line.text
        self._glyphs: list[Glyph] = []
        self._run_starts = [0]
        advances: list[float] = []
        for run in line.runs:
            self._glyphs += run.glyphs
            self._run_starts.append(len(self._glyphs))
            unit = run.size / EM
            advances += [glyph.advance * unit for glyph in run.glyphs]
        self._x = list(accumulate(advances, initial=0.0))
        self._breaks = list(accumulate(map(len, LineBreaker(self._text, language))))

    @cached_property
    def longest_word(self) -> float:
        longest, x = 0.0, self._x
        for start, end in pairwise([0, *self._breaks]):
            if x[end] - x[start] > longest:
                longest = max(longest, x[self._trim(start, end)] - x[start])
        return longest

    def lines(self, width: float) -> Iterator[Line]:
        if not self._text:
            yield Line([], 0)
        start = 0
        while start < len(self._text):
            end = self._end_of_line(start, width)
            yield self._slice(start, end)
            start = end

    def _end_of_line(self, start: int, width: float) -> int:
        fits = bisect_right(self._x, self._x[start] + width + TOLERANCE, start) - 1
        while fits < len(self._text) and self._text[fits] in _BREAKING_SPACES:
            fits += 1
        allowed = self._breaks[bisect_right(self._breaks, start) : bisect_right(self._breaks, fits)]
        for end in reversed(allowed):
            if self._between_clusters(end):
                return end
        while not self._between_clusters(fits):
            fits -= 1
        if fits <= start:
            raise too_narrow()
        return fits

    def _between_clusters(self, index: int) -> bool:
        return index == len(self._glyphs) or self._glyphs[index].starts_cluster

    def _trim(self, start: int, end: int) -> int:
        return start + len(self._text[start:end].rstrip(_BREAKING_SPACES))

    def _slice(self, start: int, end: int) -> Line:
        visible = self._trim(start, end)
        first, last = bisect_right(self._run_starts, start) - 1, bisect_left(self._run_starts, visible)
        # One space hangs past the end, so that a screen reader does not join the words on either side.
        hangs = visible < end and not any(run.level for run in self._runs[first : last + 1])
        stop = visible + hangs
        runs = []
        for index in range(first, bisect_left(self._run_starts, stop)):
            run = self._runs[index]
            left, right = max(start, self._run_starts[index]), min(stop, self._run_starts[index + 1])
            width = self._x[min(right, visible)] - self._x[left]
            runs.append(
                Run(
                    self._text[left:right],
                    self._glyphs[left:right],
                    width,
                    run.font,
                    run.size,
                    run.level,
                    run.link,
                )
            )
        return Line(runs, self._x[visible] - self._x[start])

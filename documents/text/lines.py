"""Lines of glyphs, and where to break them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby, pairwise

from icu4py.breakers import LineBreaker

from engross.documents.text.bidi import PHRASE_END, visual_order
from engross.documents.text.fonts import EM, Font
from engross.documents.text.hyphenation import SOFT_HYPHEN, Divider, hyphen_of
from engross.documents.text.shaping import Glyph
from engross.documents.tree import Effect
from engross.schemas.errors import LayoutFault

TOLERANCE = 1e-6
"""Lengths this close are equal: sums of floats differ by their order."""

_BREAKING_SPACES = " \u3000"
_NUMBER = re.compile(r"\W*(?:[^\W\d]{1,3}\W*)?\d[\d\W]*(?:[^\W\d]{1,3}\W*)?")
"""With its signs and separators, and any currency's code or unit that is tied to it."""
_LOOSE = 0.25
"""A word is hyphenated only if each space in its line would otherwise grow by more ems than this."""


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
    effect: Effect | None = None

    def left_to_right(self) -> Sequence[Glyph]:
        return self.glyphs[::-1] if self.level % 2 else self.glyphs


@dataclass(slots=True)
class Line:
    runs: list[Run]
    width: float
    """Without the space at which the line was broken."""
    soft_hyphens: Sequence[int] = ()
    """The offsets at which its text had one."""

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


def justified(line: Line, width: float) -> Line:
    """The line with its spaces widened to fill `width`."""
    end = len(line.text.rstrip(" "))
    spaces = line.text.count(" ", 0, end)
    if not spaces or line.width >= width:
        return line
    runs, extra = [], (width - line.width) / spaces
    for run in line.runs:
        step, glyphs, added = round(extra * EM / run.size), list(run.glyphs), 0
        wider: dict[Glyph, Glyph] = {}
        at = run.text.find(" ", 0, max(end, 0))
        while at >= 0:
            if (space := glyphs[at]) not in wider:
                wider[space] = Glyph(space.shape, space.advance + step, True, space.above, space.below)
            glyphs[at], added = wider[space], added + step
            at = run.text.find(" ", at + 1, end)
        runs.append(replace(run, glyphs=glyphs, width=run.width + added * run.size / EM))
        end -= len(run.text)
    return Line(runs, sum([run.width for run in runs]))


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
        self._soft_hyphens = line.soft_hyphens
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

    @cached_property
    def longest_number(self) -> float:
        words = pairwise([0, *self._breaks])
        numbers = ((start, end) for start, end in words if _NUMBER.fullmatch(self._text, start, end))
        return max([self._x[self._trim(start, end)] - self._x[start] for start, end in numbers], default=0)

    def lines(self, width: float, divide: Divider | None = None) -> Iterator[Line]:
        if not self._text:
            yield Line([], 0)
        start = 0
        while start < len(self._text):
            end = self._end_of_line(start, width)
            if (divide or self._soft_hyphens) and (point := self._division(start, end, width, divide)):
                yield _hyphenated(self._slice(start, point))
                start = point
            else:
                yield self._slice(start, end)
                start = end

    def _division(self, start: int, end: int, width: float, divide: Divider | None) -> int | None:
        """The last place where a hyphen fits in the word that a line which ends at `end` has no room for."""
        if end == len(self._text):
            return None
        index = bisect_right(self._breaks, end)
        first, last = self._breaks[index - 1] if index else 0, self._breaks[index]
        soft = self._soft_hyphens
        points = soft[bisect_right(soft, first) : bisect_left(soft, last)]
        if divide and not points and (first < end or self._is_loose(start, end, width)):
            points = [first + offset for offset in divide(self._text[first:last])]
        for point in reversed(points[: bisect_right(points, self._fits(start, width))]):
            run = self._runs[bisect_left(self._run_starts, point) - 1]
            needed = self._x[point] - self._x[start] + hyphen_of(run.font).advance * run.size / EM
            if point > start and needed <= width + TOLERANCE and self._between_clusters(point):
                return point
        return None

    def _is_loose(self, start: int, end: int, width: float) -> bool:
        visible = self._trim(start, end)
        slack = width - (self._x[visible] - self._x[start])
        return slack > self._text.count(" ", start, visible) * self._runs[0].size * _LOOSE

    def _fits(self, start: int, width: float) -> int:
        return bisect_right(self._x, self._x[start] + width + TOLERANCE, start) - 1

    def _end_of_line(self, start: int, width: float) -> int:
        fits = self._fits(start, width)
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
                    run.effect,
                )
            )
        return Line(runs, self._x[visible] - self._x[start])


def _hyphenated(line: Line) -> Line:
    last = line.runs[-1]
    hyphen = hyphen_of(last.font)
    width = hyphen.advance * last.size / EM
    run = replace(last, text=last.text + SOFT_HYPHEN, glyphs=[*last.glyphs, hyphen], width=last.width + width)
    return Line([*line.runs[:-1], run], line.width + width)

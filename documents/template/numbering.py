"""The numbers of clauses and list items, given out as they reach the page, and references to them."""

import re
from dataclasses import dataclass
from string import ascii_lowercase

from engross.documents.template.faults import Mistake

_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc")),
    *((50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


_FORMAT = re.compile(r"(.{0,60}?)(?<!\w)(1\.1|[1aAiI])(\W{0,5})")
_LARGEST_ROMAN = 3999
_CLAUSE_DEPTHS = {"1.1": 1, "a": 2, "i": 3}


@dataclass(frozen=True)
class Format:
    """How numbers look, given by the first of them: `(a)`, `Schedule 1`."""

    before: str
    first: str
    after: str

    @classmethod
    def of(cls, written: object) -> Format:
        if not (found := _FORMAT.fullmatch(written if isinstance(written, str) else "")):
            raise ValueError(
                'write the first number as it should look: "1.1", "(a)", "(i)", "A." or "Schedule 1"'
            )
        return cls(*found.groups())

    def numeral(self, count: int) -> str:
        if self.first[0] == "1" or not 0 < count <= _LARGEST_ROMAN:
            return str(count)
        numeral = _letters(count) if self.first in "aA" else _roman(count)
        return numeral.upper() if self.first.isupper() else numeral

    def around(self, numeral: str) -> str:
        return self.before + numeral + self.after


@dataclass(frozen=True, eq=False)
class Series:
    """The items of a numbered list, and of the later lists that carry on from it."""

    start: int
    delimiter: str
    format: Format | None = None


@dataclass(frozen=True)
class Number:
    marker: str
    """As it stands before its item: `(a)`."""
    full: str
    """As a reference gives it: `3.1(a)`."""
    clause_depth: int = 0
    """1 for `3.1`, 2 for `(a)` and 3 for `(i)`; 0 outside a numbered heading."""


class Numbering:
    def __init__(self) -> None:
        self._levels: list[int] = []
        """Of the numbered headings that enclose this place."""
        self._counts: list[dict[Format | None, int]] = []
        """At each depth, every format has a count of its own."""
        self._path: list[str] = []
        self._last: dict[Series, int] = {}
        self._named: dict[str, list[str]] = {}

    def heading(self, level: int) -> None:
        self._levels = [outer for outer in self._levels if outer < level]

    def clause(self, level: int, format: Format | None, start: int | None) -> Number:
        full = self._next_clause(format, start)
        self._levels.append(level)
        if format:
            marker = format.around(full if format.first == "1.1" else self._path[-1])
            return Number(marker, marker.rstrip(".:—– "))
        return Number(full if "." in full else f"{full}.", full)

    def restart(self, series: Series) -> None:
        self._last.pop(series, None)

    def item(self, series: Series, parent: Number | None) -> Number:
        if self._levels and parent is None and not series.format:
            full = self._next_clause()
            return Number(full, full, 1)
        count = self._last[series] = self._last.get(series, series.start - 1) + 1
        if series.format:
            outer = parent.full if parent else ".".join(self._path[: len(self._levels)])
            return _formatted(series.format, count, outer)
        if parent and parent.clause_depth:
            marker = f"({_letters(count) if parent.clause_depth % 2 else _roman(count)})"
            return Number(marker, parent.full + marker, parent.clause_depth + 1)
        return Number(f"{count}{series.delimiter}", f"{parent.full}.{count}" if parent else str(count))

    def name(self, label: str, number: Number) -> None:
        self._named.setdefault(label, []).append(number.full)

    def has(self, label: str) -> bool:
        return label in self._named

    def reference(self, label: str, line: int) -> str:
        match self._named.get(label, []):
            case [number]:
                return number
            case []:
                raise Mistake(
                    f'refers to the clause "{label}", which this data leaves out; '
                    "put the reference under the same condition as the clause",
                    line,
                )
        raise Mistake(f'refers to the clause "{label}", which appears more than once; rename one', line)

    def _next_clause(self, format: Format | None = None, start: int | None = None) -> str:
        depth = len(self._levels)
        self._counts = [*self._counts, {}][: depth + 1]
        count = self._counts[depth][format] = start or self._counts[depth].get(format, 0) + 1
        self._path[depth:] = [format.numeral(count) if format else str(count)]
        return ".".join(self._path)


def _formatted(format: Format, count: int, outer: str) -> Number:
    """`outer` is the number of the item or clause around it, if there is one."""
    numeral = format.numeral(count)
    dotted = f"{outer}.{numeral}" if outer else numeral
    marker = format.around(dotted if format.first == "1.1" else numeral)
    full = outer + marker if marker[0] == "(" else marker.rstrip(".:") if format.before else dotted
    return Number(marker, full, _CLAUSE_DEPTHS.get(format.first, 0))


def _letters(count: int) -> str:
    before, last = divmod(count - 1, len(ascii_lowercase))
    return (_letters(before) if before > 0 else "") + ascii_lowercase[last]


def _roman(count: int) -> str:
    numeral = ""
    for value, letters in _ROMAN:
        times, count = divmod(count, value)
        numeral += letters * times
    return numeral

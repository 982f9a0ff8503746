"""The numbers of clauses and list items, given out as they reach the page, and references to them."""

from dataclasses import dataclass
from string import ascii_lowercase

from engross.documents.template.faults import Mistake

_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc")),
    *((50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


@dataclass(frozen=True, eq=False)
class Series:
    """The items of a numbered list, and of the later lists that carry on from it."""

    start: int
    delimiter: str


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
        self._counts: list[int] = []
        self._last: dict[Series, int] = {}
        self._named: dict[str, list[str]] = {}

    def heading(self, level: int) -> None:
        self._levels = [outer for outer in self._levels if outer < level]

    def clause(self, level: int) -> Number:
        full = self._next_clause()
        self._levels.append(level)
        return Number(full if "." in full else f"{full}.", full)

    def restart(self, series: Series) -> None:
        self._last.pop(series, None)

    def item(self, series: Series, parent: Number | None) -> Number:
        if self._levels and parent is None:
            full = self._next_clause()
            return Number(full, full, 1)
        count = self._last[series] = self._last.get(series, series.start - 1) + 1
        if parent and parent.clause_depth:
            marker = f"({_letters(count) if parent.clause_depth % 2 else _roman(count)})"
            return Number(marker, parent.full + marker, parent.clause_depth + 1)
        return Number(f"{count}{series.delimiter}", f"{parent.full}.{count}" if parent else str(count))

    def name(self, label: str, number: Number) -> None:
        self._named.setdefault(label, []).append(number.full)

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

    def _next_clause(self) -> str:
        depth = len(self._levels)
        self._counts = [*self._counts, 0][: depth + 1]
        self._counts[depth] += 1
        return ".".join(map(str, self._counts))


def _letters(count: int) -> str:
    before, last = divmod(count - 1, len(ascii_lowercase))
    return (_letters(before) if before > 0 else "") + ascii_lowercase[last]


def _roman(count: int) -> str:
    numeral = ""
    for value, letters in _ROMAN:
        times, count = divmod(count, value)
        numeral += letters * times
    return numeral

"""What goes wrong inside a template. `Program` adds the file, line and field, and never the value."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from engross.schemas.errors import InvalidTemplate


class Mistake(Exception):
    """The author's to correct. Without a line, it lies on the line that is running."""

    def __init__(self, fault: str, line: int | None = None) -> None:
        self.fault, self.line = fault, line


class TooMuch(Mistake):
    """Past a limit."""


class UnfitValue(Exception):
    """A value, from the data or not, that is of the wrong kind for its use."""

    def __init__(self, value: object, needed: str) -> None:
        self.value, self.needed = value, needed


class MissingValue(Exception):
    """The field `name` of `holder` is absent or null. The top level has no holder."""

    def __init__(self, holder: object, name: str | int | None) -> None:
        self.holder, self.name = holder, name


def place(file: str, line: int | None) -> str:
    return f"{file}, line {line}" if line else file


def invalid(*problems: tuple[str, str]) -> InvalidTemplate:
    return InvalidTemplate("The template has a mistake:", list(problems))


def suggestion(name: str, known: Iterable[str]) -> str:
    return "".join(f"; did you mean {close}?" for close in get_close_matches(name, known, n=1))


def fields_of(value: object, path: tuple[str | int, ...] = ()) -> Iterator[tuple[list[str | int], object]]:
    """Every value in the data with its path. Only errors need paths, so only they pay for this walk."""
    yield list(path), value
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from fields_of(inner, (*path, step))

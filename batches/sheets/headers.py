"""Finding the field that a header names."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import product
from typing import NamedTuple

from engross.batches.sheets.fields import Field, Path
from engross.batches.sheets.rows import MAX_HEADER, folded

_ANYONES = {"address", "contact", "email", "mobile", "phone"}


class Target(NamedTuple):
    path: Path
    slot: int = 0
    """Tells apart the items of one row: 2 for `Course 2 title`."""


class Headers:
    """A header is a field's whole name (`Course fee`, `student.name`), or else its end (`Fee`).

    A title in the schema can stand for any step of a name, and a list's name may be singular.
    """

    def __init__(self, fields: dict[Path, Field]) -> None:
        self._fields = fields
        self._exact = {field.name: field for field in reversed(fields.values())}
        self._whole: dict[str, dict[str, Field]] = defaultdict(dict)
        self._ends: dict[str, dict[str, Field]] = defaultdict(dict)
        for field in self._exact.values():
            steps = list(self._spellings(field.path))
            for start in range(len(steps)):
                for words in product(*steps[start:]):
                    (self._ends if start else self._whole)["".join(words)][field.name] = field

    def targets(self, header: str, shared: Collection[str | int] = (), beside: Path = ()) -> list[Target]:
        """All that the header may mean.

        A short name never means a part of the `shared` objects, such as a letterhead. A bare `Phone` could
        be anyone's, so it belongs to the owner of the column `beside` it or to nobody.
        """
        name = folded(header)
        if header in self._exact:
            return [Target(self._exact[header].path)]
        if name in _ANYONES and name not in self._whole:
            return [Target(field.path) for field in self._named(name, ()) if field.path[:1] == beside[:1]]
        with_possessive = folded(re.sub("['’]", "", header))
        if fields := self._named(name, shared) or self._named(with_possessive, shared):
            return [Target(field.path) for field in fields]
        if numbered := re.fullmatch(r"(\D+)(\d{1,3})(\D*)", name):
            fields = self._named(numbered[1] + numbered[3], shared)
            return [Target(f.path, int(numbered[2])) for f in fields if 0 in f.path or "array" in f.types]
        return []

    def nearest(self, header: str) -> str | None:
        known = {**self._ends, **self._whole}
        close = difflib.get_close_matches(folded(header[:MAX_HEADER]), known, 1, 0.75)
        return " or ".join(sorted(known[close[0]])) if close else None

    def _named(self, name: str, shared: Collection[str | int]) -> Iterable[Field]:
        if name in self._whole:
            return self._whole[name].values()
        return [field for field in self._ends.get(name, {}).values() if field.path[0] not in shared]

    def _spellings(self, path: Path) -> Iterator[set[str]]:
        for depth, step in enumerate(path, 1):
            if isinstance(step, str):
                field = self._fields[path[:depth]]
                names = {folded(name) for name in (step, *field.titles)}
                if "array" in field.types:
                    names |= {re.sub("ies$", "y", name).removesuffix("s") for name in names}
                yield names - {""}

"""The names that a template reads, held against those that its schema declares."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from engross.documents.content import SCHEMA
from engross.documents.data_schema import Shape
from engross.documents.template.faults import suggestion
from engross.documents.template.uses import EACH, Path, Use, spelled


class Undeclared(NamedTuple):
    fault: str
    kind: Literal["open", "unlisted", "misspelt"]
    """`open`: the schema lists no field of that object. `unlisted`: it lists others, and not this one.
    `misspelt`: the name is also guarded and seems meant for another, so text would drop out in silence."""


class Reads:
    """What a template reads of the data."""

    def __init__(self, uses: Iterable[Use]) -> None:
        self._names: dict[Path, set[str]] = defaultdict(set)
        self._needed: dict[Path, set[str]] = defaultdict(set)
        """The names that are used with no guard on the use itself."""
        self._whole: set[Path] = set()
        self._searched: set[Path] = set()
        """Of an object among these any field may be read, while a list's items are followed."""
        for use in uses:
            for depth, step in enumerate(use.path):
                self._names[use.path[:depth]].add(step)
                if not use.is_guarded and use.role not in ("set", "attribute"):
                    self._needed[use.path[:depth]].add(step)
            if use.takes_whole:
                self._whole.add(use.path)
            elif use.role in ("loop", "lookup"):
                self._searched.add(use.path)

    def names_in(self, holder: Path) -> set[str]:
        return self._names.get(holder, set()) - {EACH}

    def takes_all_of(self, holder: Path) -> bool:
        """Whether any field of the object may be read, as by `fees | items` or `fees[grade]`."""
        return any(
            holder[:end] in self._whole
            or (holder[:end] in self._searched and holder[end : end + 1] != (EACH,))
            for end in range(len(holder) + 1)
        )

    def undeclared(self, use: Use, shape: Shape) -> Undeclared | None:
        for depth, step in enumerate(use.path):
            if step == EACH:
                if "array" not in shape.types or shape.items[0]:
                    return (
                        None  # The keys of an object, the letters of a text, or items that differ by place.
                    )
                shape = shape.items[1]
            elif step in shape.properties:
                shape = shape.properties[step]
            elif shape.is_opaque or shape.declares(step) or (use.role == "member" and not shape.properties):
                if not (shape := shape.field(step)).parts:
                    return None
            elif shape.additional.parts and not (use.is_guarded and suggestion(step, shape.properties)):
                shape = shape.additional
            else:
                return self._lacking(use, use.path[:depth], step, shape)
        return None

    def _lacking(self, use: Use, holder: Path, name: str, shape: Shape) -> Undeclared:
        needed = self._needed.get(holder, set())
        near = suggestion(name, sorted(shape.properties or (() if name in needed else needed)))
        hint = near or "; declare it there, or correct the name"
        fault = f"{spelled((*holder, name))} is not a field in {SCHEMA}{hint}"
        can_come = not shape.is_closed and (not shape.types or "object" in shape.types)
        if can_come and not shape.properties and not near:
            return Undeclared(fault, "open")
        # An optional field that is merely undeclared is printed somewhere, and displaces no declared one.
        is_own_field = can_come and not near and name in needed
        is_sound = not use.is_guarded or (is_own_field and shape.properties.keys() <= self.names_in(holder))
        return Undeclared(fault, "unlisted" if is_sound else "misspelt")

"""PDF objects by value: whether one is written inline or on its own, and how it is spelt, is no change."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from pyhanko.pdf_utils.generic import (
    BooleanObject,
    FloatObject,
    IndirectObject,
    NullObject,
    NumberObject,
    StreamObject,
)


class Refused(Exception):
    """An update does something that is not on the list. The message is a clause that says what."""


def entry(dictionary: Any, key: str) -> Any:
    """As it is written, which may be a reference. None if it is absent."""
    return dict.get(dictionary, key)


def resolved(value: Any) -> Any:
    return value.get_object() if isinstance(value, IndirectObject) else value


def value_of(dictionary: Any, *path: str) -> Any:
    """None if a key is absent."""
    for key in path:
        if dictionary is None:
            break
        dictionary = resolved(entry(resolved(dictionary), key))
    return dictionary


def items(array: Any) -> list[Any]:
    """As they are written. An absent array is empty."""
    return [] if array is None else list.copy(resolved(array))


def number_of(value: Any) -> int | None:
    return value.idnum if isinstance(value, IndirectObject) else None


def parts(value: Any) -> Iterator[Any]:
    """The value and all that is written inside it. References are not followed."""
    waiting = [value]
    while waiting:
        yield (part := waiting.pop())
        if isinstance(part, dict):
            waiting += dict.values(part)
        elif isinstance(part, list):
            waiting += items(part)


@dataclass
class Comparison:
    """Compares values of one revision with those of the next."""

    rewritten: Collection[int]
    """The objects written since the school signed. Any other is the school's, and needs no reading."""
    anchors: Collection[int]
    """The catalog, pages and fields. Each has a rule of its own, so a reference to it stands for itself."""
    _equal: set[tuple[int, int]] = field(default_factory=set)

    def changed_entries(self, old: Any, new: Any) -> set[str]:
        old, new = ({} if each is None else resolved(each) for each in (old, new))
        if isinstance(old, StreamObject) != isinstance(new, StreamObject):
            raise Refused("a dictionary and a stream changed places")
        return {key for key in {*old, *new} if not self.same(entry(old, key), entry(new, key))}

    def same(self, old: Any, new: Any) -> bool:
        waiting, assumed = [(old, new)], set()
        while waiting:
            old, new = waiting.pop()
            first, second = pair = number_of(old), number_of(new)
            if first in self.anchors or second in self.anchors:
                if first != second:
                    return False
                continue
            if first and second:
                if (
                    pair in self._equal
                    or pair in assumed
                    or (first == second and first not in self.rewritten)
                ):
                    continue
                assumed.add((first, second))
            inner = _inner_pairs(resolved(old), resolved(new))
            if inner is None:
                return False
            waiting += inner
        self._equal |= assumed
        return True


def _inner_pairs(old: Any, new: Any) -> list[tuple[Any, Any]] | None:
    """What is left to compare, or None if the two already differ."""
    if isinstance(old, StreamObject) or isinstance(new, StreamObject):
        both = isinstance(old, StreamObject) and isinstance(new, StreamObject)
        if not both or old.encoded_data != new.encoded_data:
            return None
    if isinstance(old, dict) and isinstance(new, dict):
        return [(entry(old, key), entry(new, key)) for key in {*old, *new}]
    if isinstance(old, list) and isinstance(new, list):
        return list(zip(items(old), items(new), strict=True)) if len(old) == len(new) else None
    return [] if _same_scalar(old, new) else None


def _same_scalar(old: Any, new: Any) -> bool:
    # An integer may stand for a real. Readers refuse a real where they expect an integer.
    if type(old) is not type(new) and (type(old), type(new)) != (FloatObject, NumberObject):
        return False
    if isinstance(old, BooleanObject):
        return bool(old) == bool(new)
    return isinstance(old, NullObject) or bool(old == new)

"""A cache bounded by the size of what it holds, since one entry may be a word or a chapter."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_CAPACITY = 400_000
"""In characters."""
_ENTRY_OVERHEAD = 50


class Memo(dict[Key, Value]):
    """`memo[key]` is `compute(key)`. A hit costs one dictionary look-up; a full memo starts afresh."""

    def __init__(self, compute: Callable[[Key], Value], characters: Callable[[Key], int]) -> None:
        self._compute = compute
        self._characters = characters
        self._held = 0

    def __missing__(self, key: Key) -> Value:
        value = self._compute(key)
        if self._held > _CAPACITY:
            self.clear()
            self._held = 0
        self._held += self._characters(key) + _ENTRY_OVERHEAD
        self[key] = value
        return value

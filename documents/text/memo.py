"""Caches of shaped text. They share one budget of characters, since an entry may be a word or a chapter."""

from collections.abc import Callable
from typing import Any

_CAPACITY = 1_000_000
"""In characters, for the whole process: some tens of megabytes."""
_ENTRY_OVERHEAD = 50


class _Budget:
    def __init__(self) -> None:
        self.left = _CAPACITY
        self.memos: dict[int, Memo[Any, Any]] = {}

    def start_afresh(self) -> None:
        memos, self.memos, self.left = self.memos, {}, _CAPACITY
        for memo in list(memos.values()):
            memo.clear()


_budget = _Budget()


class Memo[Key, Value](dict[Key, Value]):
    """`memo[key]` is `compute(key)`, and a hit costs one dictionary look-up."""

    __slots__ = ("_characters", "_compute")

    def __init__(self, compute: Callable[[Key], Value], characters: Callable[[Key], int]) -> None:
        self._compute = compute
        self._characters = characters

    def __missing__(self, key: Key) -> Value:
        value = self._compute(key)
        if _budget.left < 0:
            _budget.start_afresh()
        _budget.memos[id(self)] = self
        _budget.left -= self._characters(key) + _ENTRY_OVERHEAD
        self[key] = value
        return value

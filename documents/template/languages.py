"""The language of the block that is being built, which filters such as `date` and `money` follow."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

from engross.documents.template.manifest import locale_of

_Filters = dict[str, Callable[..., Any]]

spoken: ContextVar[str | None] = ContextVar("spoken", default=None)
"""None outside every `{% language %}`."""


def tag_of(written: object) -> str:
    locale_of(tag := str(written).replace("_", "-"))
    return tag


def count_of(language: str, own: str) -> str:
    """Names the count of clauses that a language uses. It is empty for that of the template's own."""
    theirs, ours = (f"{locale.language}-{locale.script}" for locale in map(locale_of, (language, own)))
    return "" if theirs == ours else theirs


def following_blocks(filters_in: Callable[[str], _Filters], own: str) -> _Filters:
    """The filters, each working in whichever language is spoken when it is called."""
    known = cache(filters_in)

    def follow(name: str) -> Callable[..., Any]:
        @wraps(known(own)[name])
        def apply(*args: Any, **options: Any) -> Any:
            return known(spoken.get() or own)[name](*args, **options)

        return apply

    return {name: follow(name) for name in known(own)}

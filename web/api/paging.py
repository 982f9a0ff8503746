"""Lists that come a page at a time, newest first."""

from collections.abc import Callable
from typing import Annotated, Self

from fastapi import Query
from pydantic import BaseModel, Field

from engross.client.contracts import MAX_PAGE

Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="The most items on a page.")]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]


class Page[Item](BaseModel):
    items: list[Item]
    next_cursor: str | None = Field(description="Null when there are no more.")

    @classmethod
    def of(cls, items: list[Item], limit: int, id_of: Callable[[Item], str]) -> Self:
        return cls(items=items, next_cursor=id_of(items[-1]) if len(items) == limit else None)

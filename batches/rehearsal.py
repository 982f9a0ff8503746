"""Finding what only drawing a contract shows, without signing it. A run that issues does not do this."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress

from engross.batches.items import Item, Items
from engross.processes.renderer import Renderer, Source
from engross.schemas.batches import RowFinding
from engross.schemas.digests import digest_of
from engross.schemas.errors import BadInput, EngrossError, LayoutFault, MissingGlyph

_REPEATS = (
    "has the same data as row {row} under another key, and gets its own contract; delete it if not meant"
)


class Rehearsal:
    def __init__(self, renderer: Renderer, source: Source, items: Items, columns: dict[str, str]) -> None:
        """`columns` has the field that each column fills."""
        self._renderer, self._source, self._items, self._columns = renderer, source, items, columns

    async def run(self, at_once: int, seconds: float | None) -> None:
        """Refuses each new contract that would fail, until the time is up."""
        left = self._new_contracts()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                tasks = [asyncio.create_task(self._draw(left)) for _ in range(at_once)]
                try:
                    await asyncio.gather(*tasks)
                finally:
                    for task in tasks:
                        task.cancel()
                    await asyncio.wait(tasks)

    def _new_contracts(self) -> Iterator[tuple[int, Item, bytes]]:
        """Those that repeat an earlier one are told so on the way."""
        first_rows: dict[str, int] = {}
        for index, item in enumerate(self._items):
            if item.data is None:
                continue
            row = item.outcome.rows[0]
            if (first := first_rows.setdefault(digest_of(item.data), row)) != row:
                repeat = RowFinding(row=row, message=_REPEATS.format(row=first))
                told = item.outcome.model_copy(update={"findings": [repeat]})
                self._items.replace(index, item._replace(outcome=told))
            yield index, item, item.data

    async def _draw(self, left: Iterator[tuple[int, Item, bytes]]) -> None:
        for index, item, data in left:
            try:
                await self._renderer.measure((await self._renderer.render(self._source, data)).pdf)
            except (BadInput, MissingGlyph, LayoutFault) as error:
                findings = self._findings(error, item.outcome.rows)
                refusal = {"state": "refused", "error": error.code, "findings": findings}
                self._items.update(index, item.outcome.model_copy(update=refusal))

    def _findings(self, error: EngrossError, rows: list[int]) -> list[RowFinding]:
        fields = {re.sub(r"\[\d+]", "", place) for place, _ in error.problems}
        columns = [column for column, field in self._columns.items() if field in fields]
        column = columns[0] if len(columns) == len(rows) == 1 else None
        return [RowFinding(row=rows[0], column=column, message=" ".join(str(error).split()))]

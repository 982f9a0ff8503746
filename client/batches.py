"""Checking a sheet, and then running it."""

import asyncio
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

from engross.atomic import replacing
from engross.batches import output
from engross.batches.items import Items
from engross.batches.running import Runner
from engross.client.context import Context
from engross.client.contracts import Contracts
from engross.client.templates import Templates
from engross.schemas.batches import BatchOptions, Outcome, RowFinding, Tally
from engross.schemas.errors import InvalidRequest, NotAllowed, NotFound
from engross.schemas.templates import Version

_CLOCK_SLACK = 2
"""Seconds by which a file system may round a file's time."""


class Batches:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def check(self, template: str | Path, sheet: Path, options: BatchOptions) -> Batch:
        """Read every row of a CSV, XLSX or JSON Lines file, and issue nothing yet.

        A bad row becomes a finding. Only a sheet that cannot be used as a whole raises.
        """
        from engross.batches.checking import Checker  # Only a batch pays for loading openpyxl.

        templates = Templates(self._context)
        version = await (
            templates.store(template) if isinstance(template, Path) else templates.resolve(template)
        )
        batch = Batch(self._context, version, sheet, options)
        try:
            batch.columns = await self._context.stored(
                lambda stores: Checker(stores, version, options).check(sheet, batch.items)
            )
        except BaseException:
            batch.close()
            raise
        return batch


class Batch:
    """A checked sheet, which can be read while it runs. Close it to free its temporary file."""

    def __init__(self, context: Context, version: Version, sheet: Path, options: BatchOptions) -> None:
        self.version = version
        """The version that new contracts get."""
        self.columns: dict[str, str] = {}
        """The field that each column fills."""
        self.items = Items()
        self._context = context
        self._sheet = sheet.resolve()
        self._term = options.term

    @property
    def progress(self) -> Tally:
        return self.items.progress

    def outcomes(self) -> Iterator[Outcome]:
        """In the order of the sheet."""
        return (item.outcome for item in self.items)

    def findings(self) -> Iterator[RowFinding]:
        return (finding for outcome in self.outcomes() for finding in outcome.findings)

    def result_sheets(self, folder: Path) -> tuple[Path, Path]:
        """The XLSX and the CSV file that `run` writes."""
        return output.result_sheets(folder, self.version.name, self._term)

    async def run(self, folder: Path | None = None) -> Tally:
        """Issue what is left. A folder gets the PDFs and, however the run ends, the result sheets."""
        if folder is None:
            await self._issue(None)
            return self.progress
        if self._sheet in [path.resolve() for path in self.result_sheets(folder)]:
            raise InvalidRequest("The result sheet would overwrite the input. Choose another output folder.")
        folder.mkdir(parents=True, exist_ok=True)
        started = time.time()
        # A folder that cannot be written is found out before anything is signed.
        await asyncio.to_thread(self._replace, self.result_sheets(folder)[1], output.write_csv)
        try:
            await self._issue(folder)
        finally:
            await asyncio.to_thread(self._write_results, folder, started)
        return self.progress

    def write_workbook(self, file: IO[bytes]) -> None:
        """The result sheet. Blocks."""
        output.write_workbook(file, self.outcomes())

    def write_archive(self, file: IO[bytes]) -> None:
        """A ZIP of the result sheets and the PDFs, without any that were erased or expired since. Blocks."""
        jobs, (workbook, text) = self._context.services.stores().jobs, self.result_sheets(Path())
        with zipfile.ZipFile(file, "w") as archive:
            for sheet, write in ((workbook, output.write_workbook), (text, output.write_csv)):
                with archive.open(sheet.name, "w") as member:
                    write(member, self.outcomes())
            for outcome in self.outcomes():
                if outcome.file and outcome.job_id:
                    with suppress(NotAllowed, NotFound):
                        archive.writestr(outcome.file, jobs.signed_pdf(self._context.school, outcome.job_id))

    def close(self) -> None:
        self.items.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _issue(self, folder: Path | None) -> None:
        if self.progress.pending:
            await self._context.temporal()  # Find out that it is unreachable before any job is recorded.
        await Runner(Contracts(self._context), self.version, self.items, folder).run()

    def _write_results(self, folder: Path, started: float) -> None:
        workbook, text = self.result_sheets(folder)
        self._replace(text, output.write_csv)
        self._replace(workbook, output.write_workbook)
        output.remove_partial_files(folder, started - _CLOCK_SLACK)

    def _replace(self, path: Path, write: Callable[[IO[bytes], Iterable[Outcome]], None]) -> None:
        with replacing(path) as file:
            write(file, self.outcomes())

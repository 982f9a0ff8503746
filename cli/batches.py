"""The command for many contracts."""

import asyncio
import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from engross.cli import text
from engross.cli.shell import Shell, read_file
from engross.cli.templates import template_to_sign
from engross.schemas.errors import InvalidRequest

if TYPE_CHECKING:
    from engross.client.batch import Batch
    from engross.schemas.batches import Tally

commands = App()
_MAX_FINDINGS = 1000
_MAX_NOTED = 20
_QUIET_SECONDS = 20


@commands.command
async def batch(
    template: str,
    rows: Path,
    /,
    *,
    key_column: str,
    out: Path | None = None,
    check: bool = False,
    term: str = "",
    again: bool = False,
    common: Path | None = None,
    values: Annotated[list[str] | None, Parameter(name="--set", json_list=False)] = None,
    columns: Annotated[list[str] | None, Parameter(name="--map", json_list=False)] = None,
    ignore: Annotated[list[str] | None, Parameter(json_list=False)] = None,
    dates: Literal["dmy", "mdy"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
    shell: Shell,
) -> int:
    """Issue a contract for each key in a sheet. Running it again does only what is left.

    Parameters
    ----------
    template
        A name, name@version, or a folder.
    rows
        A CSV, XLSX or JSON Lines file.
    key_column
        Rows that have the same value in this column make one contract.
    out
        The folder for the PDFs and the result sheet.
    check
        Check every row and issue nothing.
    term
        Any label, such as 2027-spring. Under another term the same keys stand for new contracts.
    again
        Under a new term, sign even the rows that have a contract with the same data.
    common
        A JSON file of values for every contract, such as the letterhead.
    values
        FIELD=VALUE for every contract. Can be repeated.
    columns
        HEADER=FIELD, for a header that does not name its field. Can be repeated.
    ignore
        The header of a column to leave out. Can be repeated.
    dates
        Whether the day or the month comes first in 01/02/2027.
    decimal
        Which mark comes before the decimals in 1,250 and 1.250.
    sheet
        The workbook's sheet, if several have the key column.
    encoding
        Of a CSV file, such as cp1252.
    """
    from engross.schemas import data
    from engross.schemas.batches import BatchOptions

    if not check and (out is None or out.is_file()):
        raise InvalidRequest("Give a folder as --out DIR, or --check to issue nothing.")
    shared = data.parse(read_file(common, data.MAX_BYTES), str(common)) if common else {}
    options = BatchOptions.of(
        {"key_column": key_column, "term": term, "again": again, "sheet": sheet, "encoding": encoding}
        | {"common": shared | _pairs(values, "--set FIELD=VALUE"), "dates": dates, "decimal": decimal}
        | {"columns": _pairs(columns, "--map HEADER=FIELD"), "ignore": ignore or []}
    )
    source = await template_to_sign(template, shell)
    with await shell.engross.batches.check(source, rows, options) as checked:
        shell.note(text.table(["column", "field"], checked.columns.items()))
        if out and not check:
            _note_findings(checked, shell)
            await _run(checked, out, shell)
            shell.remark_on_signers(each.signing_identity for each in checked.outcomes())
        _report(checked, None if check else out, shell)
        return checked.progress.exit_code


def _pairs(given: list[str] | None, form: str) -> dict[str, str]:
    if not all("=" in pair for pair in given or ()):
        raise InvalidRequest(f"Write it as {form}.")
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in given or ())}


def _note_findings(checked: Batch, shell: Shell) -> None:
    for finding in islice(checked.findings(), _MAX_NOTED):
        shell.note(f"{finding.place}: {finding.message}")
    shell.note(f"Checked {_counts(checked.progress)}")


async def _run(checked: Batch, out: Path, shell: Shell) -> None:
    watching = asyncio.create_task((_draw_bar if sys.stderr.isatty() else _note_progress)(checked, shell))
    try:
        await checked.run(out)
    except BaseException:
        shell.note(f"Stopped at {_counts(checked.progress)} Run the same command to do what is left.")
        raise
    finally:
        watching.cancel()
        await asyncio.wait([watching])


async def _draw_bar(checked: Batch, _: Shell) -> None:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        total = checked.progress.pending
        task = bar.add_task("Signing", total=total)
        while True:
            bar.update(task, completed=total - checked.progress.pending)
            await asyncio.sleep(0.2)


async def _note_progress(checked: Batch, shell: Shell) -> None:
    while True:
        before = checked.progress
        await asyncio.sleep(_QUIET_SECONDS)
        is_stalled = before.pending and checked.progress == before
        shell.note(_counts(checked.progress) + (" Is a worker running?" if is_stalled else ""))


def _report(checked: Batch, out: Path | None, shell: Shell) -> None:
    findings = list(islice(checked.findings(), _MAX_FINDINGS))
    sheets = checked.result_sheets(out) if out else ()
    version = checked.version
    value = {"template": version.name, "template_version": version.version, **dict(checked.progress)}
    shown = findings[:_MAX_NOTED] if out else findings
    lines = [f"{finding.place}: {finding.message}" for finding in shown]
    if len(findings) > len(shown) or len(findings) == _MAX_FINDINGS:
        lines.append(f"Those are the first {len(shown)} findings.")
    lines += [_counts(checked.progress), *(f"Wrote {path}" for path in sheets)]
    details = {"columns": checked.columns, "findings": findings, "result_sheets": sheets}
    shell.show(value | details, "\n".join(lines))


def _counts(progress: Tally) -> str:
    counts = dict(progress)
    total, earlier = counts.pop("total"), counts.pop("signed_earlier")
    states = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
    tail = f" ({earlier:,} signed by an earlier run)" if earlier else ""
    return f"{total:,} contract{'s' * (total != 1)}: {states}{tail}."

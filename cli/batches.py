"""`engross batch` issues a sheet, and `engross batches` looks after the batches on record."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from engross.cli import batch_reports, text
from engross.cli.parties import see_invited
from engross.cli.shell import Shell, read_file
from engross.cli.templates import template_to_sign
from engross.schemas.errors import InvalidRequest

if TYPE_CHECKING:
    from engross.client.batch import Batch

commands = App()
batches = App(name="batches", help="List, watch, stop, resume, fetch, invite and delete batches.")
commands.command(batches)


@commands.command
async def batch(
    template: str,
    rows: Path,
    /,
    *,
    key_column: str | None = None,
    out: Path | None = None,
    check: bool = False,
    term: str = "",
    again: bool = False,
    invite: bool = False,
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
        A CSV, XLSX, ODS, XLS or JSON Lines file.
    key_column
        Rows that have the same value in this column make one contract. By default "Contract key".
    out
        The folder for the PDFs and the result sheet.
    check
        Read and draw every contract, show the values as they were read, and issue nothing.
    term
        Any label, such as 2027-spring. Under another term the same keys stand for new contracts.
    again
        Under a new term, sign even the rows that have a contract with the same data.
    invite
        Once a contract is signed, invite its other parties to sign, unless they ever were.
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
        ({} if key_column is None else {"key_column": key_column})
        | {"term": term, "again": again, "sheet": sheet, "encoding": encoding}
        | {"common": shared | _pairs(values, "--set FIELD=VALUE"), "dates": dates, "decimal": decimal}
        | {"columns": _pairs(columns, "--map HEADER=FIELD"), "ignore": ignore or []}
    )
    source = await template_to_sign(template, shell)
    with await shell.engross.batches.check(source, rows, options, invite=invite) as checked:
        shell.note(text.table(["column", "field"], checked.columns.items()))
        if check:
            await shell.engross.batches.rehearse(checked)
        elif out:
            batch_reports.note_findings(checked, shell)
            await batch_reports.run(checked, out, shell)
        batch_reports.report(checked, None if check else out, shell, with_values=check)
        return await _exit_code(checked, shell)


@batches.command(name="list")
async def list_batches(*, limit: int = 50, before: str | None = None, shell: Shell) -> None:
    """List the school's batches, newest first.

    Parameters
    ----------
    before
        For the next page, the last batch's id.
    """
    found = await shell.engross.batches.list(limit=limit, before=before)
    rows = (
        (
            each.batch_id,
            each.state,
            each.template,
            each.sheet,
            each.options and each.options.term,
            each.created_at,
        )
        for each in found
    )
    shell.show(found, text.table(["batch_id", "state", "template", "sheet", "term", "created"], rows))


@batches.command
async def status(batch_id: str, /, *, wait: bool = False, shell: Shell) -> None:
    """Show a batch's state, and how many of its contracts are signed.

    Parameters
    ----------
    wait
        Wait while it is running. Ctrl-C stops waiting, and not the batch.
    """
    client = shell.engross.batches
    batch_reports.show_record(await (client.wait(batch_id) if wait else client.status(batch_id)), shell)


@batches.command
async def stop(batch_id: str, /, *, shell: Shell) -> None:
    """Begin no more of a batch's contracts. Those under way are finished."""
    stopped = await shell.engross.batches.stop(batch_id)
    batch_reports.show_record(stopped, shell)
    if stopped.state == "stopped":
        shell.note(batch_reports.what_next(stopped, shell))


@batches.command
async def resume(batch_id: str, /, *, out: Path | None = None, no_wait: bool = False, shell: Shell) -> int:
    """Issue what is left of a batch, and exit as `engross batch` does.

    Parameters
    ----------
    out
        A folder for the PDFs and the result sheet.
    no_wait
        Leave the work to the workers.
    """
    if no_wait:
        if out:
            raise InvalidRequest("Give --out or --no-wait. `engross batches fetch` writes the files later.")
        batch_reports.show_record(resumed := await shell.engross.batches.resume(batch_id), shell)
        if resumed.state == "running":
            await shell.leave_jobs_running()
        return 0
    _require_folder(out)
    with await shell.engross.batches.open(batch_id) as opened:
        await batch_reports.run(opened, out, shell)
        batch_reports.report(opened, out, shell)
        return await _exit_code(opened, shell)


@batches.command
async def fetch(batch_id: str, /, *, out: Path, shell: Shell) -> int:
    """Write a batch's result sheet and the PDFs that are signed by now. Issues nothing.

    Parameters
    ----------
    out
        The folder. A PDF that is there already, and current, is left alone.
    """
    _require_folder(out)
    with await shell.engross.batches.open(batch_id) as opened:
        progress = await opened.collect(out)
        batch_reports.report(opened, out, shell)
        if progress.pending and opened.record:
            shell.note(batch_reports.what_next(opened.record, shell))
        return progress.exit_code


@batches.command(name="invite")
async def invite_parties(batch_id: str, /, *, shell: Shell) -> int:
    """Invite each contract's other parties, now or once it is signed, unless they ever were."""
    batch_reports.show_record(await shell.engross.batches.invite(batch_id), shell)
    with await shell.engross.batches.open(batch_id) as opened:
        return 0 if await _see_invited(opened, shell) else 1


@batches.command
async def delete(batch_id: str, /, *, shell: Shell) -> None:
    """Delete a batch and its rows. Signed contracts stay, and jobs that were never begun are cancelled."""
    await shell.engross.batches.delete(batch_id)
    shell.show({"batch_id": batch_id, "deleted": True}, f"Deleted batch {batch_id}.")


async def _exit_code(ended: Batch, shell: Shell) -> int:
    are_reached = not (ended.record and ended.record.invite) or await _see_invited(ended, shell)
    return ended.progress.exit_code or (0 if are_reached else 1)


async def _see_invited(opened: Batch, shell: Shell) -> bool:
    signed = [each.job_id for each in opened.outcomes() if each.job_id and each.state == "signed"]
    return await see_invited(signed, shell)


def _require_folder(out: Path | None) -> None:
    if out and out.is_file():
        raise InvalidRequest(f"--out {out} is a file. Give a folder.")


def _pairs(given: list[str] | None, form: str) -> dict[str, str]:
    if not all("=" in pair for pair in given or ()):
        raise InvalidRequest(f"Write it as {form}.")
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in given or ())}

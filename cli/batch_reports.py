"""What the batch commands say while a batch runs, and when it has ended."""

import asyncio
import sys
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from engross.cli import text
from engross.cli.shell import Shell

if TYPE_CHECKING:
    from engross.client.batch import Batch
    from engross.schemas.batches import BatchRecord, Outcome, Tally

_MAX_FINDINGS = 1000
_MAX_NOTED = 20
_MAX_SHOWN = 3
_QUIET_SECONDS = 20


def note_findings(checked: Batch, shell: Shell) -> None:
    for finding in islice(checked.findings(), _MAX_NOTED):
        shell.note(f"{finding.place}: {finding.message}")
    shell.note(f"Checked {counts(checked.progress)}")


async def run(checked: Batch, out: Path | None, shell: Shell) -> None:
    has_started = False

    def announce(batch: BatchRecord) -> None:
        nonlocal has_started
        if has_started := batch.state == "running":
            shell.note(f"Batch {batch.batch_id} is running. Ctrl-C stops it.")

    watching = asyncio.create_task((_draw_bar if sys.stderr.isatty() else _note_progress)(checked, shell))
    try:
        await checked.run(out, on_start=announce)
    except BaseException:
        if checked.record and has_started:
            shell.note(f"Ended at {counts(checked.progress)}\n{what_next(checked.record, shell)}")
        raise
    finally:
        watching.cancel()
        await asyncio.wait([watching])
    shell.remark_on_signers(each.signing_identity for each in checked.outcomes())


def what_next(batch: BatchRecord, shell: Shell) -> str:
    """For a batch that has contracts left."""
    which = batch.batch_id + ("" if shell.school == "default" else f" --school {shell.school}")
    if batch.state == "running":
        return f"The batch goes on wherever a worker runs: see `engross batches status {which} --wait`."
    resume = f"To do what is left, run `engross batches resume {which}`."
    if batch.state == "stopped":
        return f"The batch is stopped. Only contracts that were under way will still be signed.\n{resume}"
    return resume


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
        shell.note(counts(checked.progress) + (" Is a worker running?" if is_stalled else ""))


def report(checked: Batch, out: Path | None, shell: Shell, *, with_values: bool = False) -> None:
    findings = list(islice(checked.findings(), _MAX_FINDINGS))
    sheets = checked.result_sheets(out) if out else ()
    version, batch_id = checked.version, checked.record and checked.record.batch_id
    value = {
        "batch_id": batch_id,
        "template": version.name,
        "template_version": version.version,
        **dict(checked.progress),
    }
    shown = findings[:_MAX_NOTED] if batch_id else findings
    lines = [f"{finding.place}: {finding.message}" for finding in shown]
    if len(findings) > len(shown) or len(findings) == _MAX_FINDINGS:
        lines.append(f"Those are the first {len(shown)} findings.")
    lines += [f"Batch {batch_id}"] if batch_id else []
    lines += [counts(checked.progress), *(f"Wrote {path}" for path in sheets)]
    details: dict[str, object] = {"columns": checked.columns, "findings": findings, "result_sheets": sheets}
    if with_values:
        read = list(islice(checked.values(), _MAX_FINDINGS if shell.as_json else _MAX_SHOWN))
        details["values"] = [{"rows": each.rows, "name": each.name, "data": data} for each, data in read]
        lines[:0] = [_as_read(*each) for each in read[:_MAX_SHOWN]]
    shell.show(value | details, "\n".join(lines))


def _as_read(outcome: Outcome, data: object) -> str:
    values = text.table(["field", "value"], _flat(data))
    return f"Row {outcome.rows[0]}, key {outcome.name}, was read as:\n{values}\n"


def _flat(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flat(inner, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _flat(inner, f"{path}[{index}]")
    elif isinstance(value, bool):
        yield path, "yes" if value else "no"
    else:
        yield path, f"{value:f}" if isinstance(value, Decimal) else text.cell(value).replace("\n", " ⏎ ")


def counts(progress: Tally) -> str:
    each = dict(progress)
    total, earlier = each.pop("total"), each.pop("signed_earlier")
    states = ", ".join(f"{count:,} {state}" for state, count in each.items() if count)
    tail = f" ({earlier:,} signed by an earlier run)" if earlier else ""
    return f"{total:,} contract{'s' * (total != 1)}: {states}{tail}."


def show_record(batch: BatchRecord, shell: Shell) -> None:
    shown = {
        **{
            name: getattr(batch, name)
            for name in ("batch_id", "state", "template", "template_version", "sheet")
        },
        "term": (batch.options and batch.options.term) or None,
        "actor": batch.actor,
        "created_at": batch.created_at,
        "progress": batch.progress and counts(batch.progress),
        "error": batch.error and f"{batch.error.code}: {batch.error.message}",
    }
    shell.show(batch, text.fields(shown))

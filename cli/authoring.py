"""The `engross template` commands for writing a template: new, check, diff and export."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from engross.cli import text
from engross.cli.shell import Shell, read_file, template_argument
from engross.schemas.errors import BadInput, InvalidRequest

if TYPE_CHECKING:
    from engross.schemas.templates import Diff, Report

_MARKS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}


async def new(
    folder: Path,
    /,
    *,
    source: Annotated[str, Parameter(name="--from")] = "enrolment",
    name: str | None = None,
    shell: Shell,
) -> None:
    """Start a template in a new folder.

    Parameters
    ----------
    source
        A built-in template, one of the school's, or a Word file (.docx).
    name
        The template's name. By default that of the folder.
    """
    from engross.schemas.templates import MAX_WORD_BYTES

    _require_empty(folder)
    templates, name, left_out = shell.engross.templates, name or folder.resolve().name, []
    if Path(source).is_file() or source.lower().endswith((".docx", ".doc")):
        draft = await templates.from_word(read_file(Path(source), MAX_WORD_BYTES), name)
        files, left_out = draft.files, draft.left_out
    else:
        files = await templates.new(name, template_argument(source))
    write_files(folder, files)
    lines = [f"Wrote {folder}. Edit body.md, then run `engross template check {shlex.quote(str(folder))}`."]
    if left_out:
        lines += ["", "Not carried over as it was in Word:", *(f"- {remark}" for remark in left_out)]
    shell.show({"folder": folder, "files": sorted(files), "left_out": left_out}, "\n".join(lines))


async def check(folder: str = ".", /, *, shell: Shell) -> int:
    """Find mistakes by file and line, also with extreme samples. Needs no server, stores nothing."""
    report = await shell.engross.templates.check(template_argument(folder))
    shell.show(report, "\n".join(_report_lines(report)))
    return 0 if report.ok else BadInput.exit_code


async def diff(old: str, new: str | None = None, /, *, out: Path | None = None, shell: Shell) -> None:
    """Compare two versions: wording, the data that they accept, and page counts.

    Parameters
    ----------
    old
        A name, name@version, or a folder.
    new
        The same. A version that is given alone is compared with the published one.
    out
        A folder for pictures of the changed pages, with the changes marked.
    """
    sides = (template_argument(old), template_argument(new)) if new else (None, template_argument(old))
    if out:
        _refuse_pictures_within(out, *sides)
    found = await shell.engross.templates.diff(*sides, pictures=out is not None)
    pictures = {f"{page.sample}-{page.number}-{page.side}.png": page.png for page in found.pictures}
    written = write_files(out, pictures) if out else []
    lines = [*_diff_lines(found), *(f"Wrote {path}" for path in written)]
    shell.show({**found.model_dump(exclude={"pictures"}), "pictures": written}, "\n".join(lines))
    if not (out or found.same):
        shell.note("Add --out FOLDER for pictures of the pages with the changes marked.")


async def export(reference: str, /, out: Path, *, shell: Shell) -> None:
    """Write a version, or a built-in template, as a folder that has the same digest."""
    _require_empty(out)
    files = await shell.engross.templates.files(reference)
    write_files(out, files)
    name, version = reference.partition("@")[0], await shell.engross.templates.version_of(files)
    shell.show({"name": name, "version": version, "folder": out}, f"Wrote {name}@{version} to {out}")


def write_files(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return [folder / path for path in files]


def _refuse_pictures_within(out: Path, *templates: str | Path | None) -> None:
    if any(isinstance(each, Path) and out.resolve().is_relative_to(each.resolve()) for each in templates):
        raise InvalidRequest(f"Pictures in {out} would become part of the template. Choose a folder outside.")


def _require_empty(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(path.name[0] != "." for path in folder.iterdir())):
        raise InvalidRequest(
            f"{folder} is not an empty folder. Name a new one, so that nothing is overwritten."
        )


def _report_lines(report: Report) -> Iterator[str]:
    yield from (f"{finding.place}: {finding.severity}: {finding.message}" for finding in report.findings)
    if report.ok:
        pages = ", ".join(f"{name} {count}" for name, count in report.page_counts.items())
        yield f"No mistakes found. Pages of each sample: {pages}."


def _diff_lines(found: Diff) -> Iterator[str]:
    yield from (f"old  {found.old}", f"new  {found.new}", "")
    if found.same:
        yield "They are the same version."
        return
    yield from (f"{file.change:8} {file.path}" for file in found.files)
    for passage in found.wording:
        marked = "".join(_MARKS[piece.change].format(piece.text) for piece in passage.pieces)
        yield from ("", f"{passage.file}:{passage.new_line}", *(f"  {line}" for line in marked.split("\n")))
    if found.refusals:
        yield "\nThe new schema refuses data that the old one accepted:"
        yield from (f"  {refusal.field}: {refusal.reason}" for refusal in found.refusals)
    rows = ([sample.name, sample.old_pages or "-", sample.new_pages or "-"] for sample in found.samples)
    yield from ("", text.table(["SAMPLE", "OLD PAGES", "NEW PAGES"], rows))
    yield from (f"{sample.name}: {sample.error}" for sample in found.samples if sample.error)

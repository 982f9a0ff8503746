"""`engross template preview`: a folder's samples as PDFs, or the stored pictures of versions."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from engross.atomic import replacing
from engross.cli.authoring import write_files
from engross.cli.progress import progress
from engross.cli.shell import Shell, template_argument
from engross.schemas.errors import BadInput, EngrossError, InvalidRequest, NotFound

if TYPE_CHECKING:
    from engross.client.previews import Previews
    from engross.schemas.templates import Preview

_WATCH_SECONDS = 0.3
_SLOW_SECONDS = 30


async def preview(
    template: str | None = None,
    /,
    *,
    out: Path | None = None,
    sample: str | None = None,
    watch: bool = False,
    missing: bool = False,
    all_schools: bool = False,
    shell: Shell,
) -> int:
    """Draw a folder's samples as PDFs, or fetch the pictures of a committed version.

    Parameters
    ----------
    template
        A folder, which needs no server, or a name or name@version.
    out
        A folder to write to. For a template's folder it is FOLDER/previews, and can be a .pdf file.
    sample
        Draw only this sample of a folder.
    watch
        Draw a folder again whenever it is saved, until Ctrl-C.
    missing
        Fill every blank tile of the school, and wait for them.
    all_schools
        With --missing, those of every school.
    """
    if missing:
        if template or out or sample or watch:
            raise InvalidRequest("--missing fills every blank tile of the school, and takes nothing else.")
        return await _fill_missing(all_schools, shell)
    if all_schools:
        raise InvalidRequest("--all-schools goes with --missing.")
    source = template_argument(template or ".")
    if isinstance(source, Path):
        if watch:
            await _watch(source, sample, out, shell)
        written = await _draw(source, sample, out, shell)
        shell.show({"files": written}, "\n".join(f"Wrote {path}" for path in written))
        return 0
    if watch or sample:
        raise InvalidRequest(f"--watch and --sample need a template's folder, and {source} is none.")
    return await _fetch(source, out, shell)


async def _draw(folder: Path, sample: str | None, out: Path | None, shell: Shell) -> list[Path]:
    templates = shell.engross.templates
    files = await templates.files(folder)
    samples = await templates.samples(files)
    if not (chosen := [name for name in samples if sample in (None, name)]):
        raise NotFound(
            f"There is no {folder / 'samples' / (sample or 'NAME')}.json. Add it, with example data."
        )
    out = out or folder / "previews"
    is_file = out.suffix.lower() == ".pdf"
    targets = {chosen[0]: out} if is_file else {name: out / f"{name}.pdf" for name in chosen}
    for name, path in targets.items():
        pdf = await templates.preview(files, samples[name])
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:  # A viewer that reloads the file must never find half of it.
            file.write(pdf)
    return list(targets.values())


async def _watch(folder: Path, sample: str | None, out: Path | None, shell: Shell) -> NoReturn:
    from engross.documents.content import read_folder

    library = shell.engross.settings.clause_library
    await asyncio.to_thread(read_folder, folder)  # A wrong path ends the command, where a mistake does not.
    drawn: object = None
    shell.note(f"Watching {folder}. Ctrl-C stops.")
    while True:
        try:
            saved: object = await asyncio.to_thread(read_folder, folder, library)
        except BadInput as error:  # Some editors remove a file for a moment as they save it.
            saved = str(error)
        if saved != drawn:
            drawn = saved
            try:
                shell.note(f"Wrote {', '.join(map(str, await _draw(folder, sample, out, shell)))}")
            except EngrossError as error:
                shell.note(f"{error.code}: {error}")
        await asyncio.sleep(_WATCH_SECONDS)


async def _fetch(reference: str, out: Path | None, shell: Shell) -> int:
    templates = shell.engross.templates
    previews = templates.previews
    with suppress(NotFound):
        await templates.resolve(reference)  # A built-in template becomes a version on its first use.
    if (await previews.status(reference)).state != "ready":
        await previews.refill(reference)
    found, written = await _wait(previews, reference, shell), []
    if out and found.state == "ready":
        pages = {
            f"page-{number}.png": await previews.page(reference, number)
            for number in range(1, found.pages + 1)
        }
        written = write_files(out, {"tile.png": await previews.tile(reference), **pages})
    summary = (
        found.reason or f"The preview has {found.pages} pages.{'' if out else ' --out FOLDER writes them.'}"
    )
    shell.show(
        {**dict(found), "files": written}, "\n".join([summary, *(f"Wrote {path}" for path in written)])
    )
    return 0 if found.state == "ready" else 1


async def _fill_missing(all_schools: bool, shell: Shell) -> int:
    def previews_of(school: str) -> Previews:
        return shell.engross.acting(school).templates.previews

    schools = [each.slug for each in await shell.engross.schools.list()] if all_schools else [shell.school]
    versions = [version for school in schools for version in await previews_of(school).refill()]
    found = [
        await _wait(previews_of(each.school), each.reference, shell) for each in progress(versions, "Drawing")
    ]
    ended = list(zip(versions, found, strict=True))
    lines = [
        f"{version.school}  {version.short_reference}  {outcome.reason or 'ready'}"
        for version, outcome in ended
    ]
    shell.show(
        [{"school": version.school, "name": version.name, **dict(outcome)} for version, outcome in ended],
        "\n".join(lines) or "No preview is missing.",
    )
    return 0 if all(outcome.state == "ready" for outcome in found) else 1


async def _wait(previews: Previews, reference: str, shell: Shell) -> Preview:
    found = await previews.wait(reference, _SLOW_SECONDS)
    if found.state == "pending":
        shell.note(
            "Still waiting. Does a worker serve the previews queue? Ctrl-C stops waiting, and loses nothing."
        )
        found = await previews.wait(reference)
    return found

"""`engross template sheet`: a blank spreadsheet to fill in for a batch."""

from pathlib import Path

from engross.atomic import replacing
from engross.cli.shell import Shell, template_argument
from engross.schemas.errors import InvalidRequest


async def sheet(template: str, /, *, out: Path, shell: Shell) -> None:
    """Write a blank sheet for `engross batch`, with the template's headers, cell formats and choices.

    Parameters
    ----------
    template
        A name, name@version, or a folder.
    out
        The .xlsx file, which must not exist yet.
    """
    if out.suffix.lower() != ".xlsx":
        raise InvalidRequest("Give --out a name that ends in .xlsx.")
    if out.exists():
        raise InvalidRequest(f"{out} exists, and may have been filled in. Choose another name.")
    content = await shell.engross.batches.blank_sheet(template_argument(template))
    with replacing(out) as file:
        file.write(content)
    shell.show({"file": out}, f"Wrote {out}")

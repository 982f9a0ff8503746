"""The `annex` tag."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from jinja2 import nodes

from engross.documents import content, tree
from engross.documents.annexes.prepared import AnnexPage, unpack
from engross.documents.template.faults import Mistake, invalid, place
from engross.documents.template.syntax import Tag
from engross.documents.template.wording import Wording
from engross.schemas.digests import digest_of

MAX_PREPARED_BYTES = 32 * 1024 * 1024
"""Of a template's annexes together. Every contract holds them."""


def prepared_annexes(wording: Wording, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The prepared form of each annex, by its path in a version. One that `files` has is never made again."""
    prepared: dict[str, bytes] = {}
    for path, file, line in wording.annexes:
        name = content.prepared_path(digest_of(files[path]))
        if name not in prepared:
            prepared[name] = files.get(name) or _prepare(path, files[path], place(file, line))
        if sum(map(len, prepared.values())) > MAX_PREPARED_BYTES:
            fault = (
                f"the annexes would add over {MAX_PREPARED_BYTES >> 20} MiB to a contract; use fewer pages"
            )
            raise invalid((place(file, line), fault))
    return prepared


def annex(tag: Tag, files: Mapping[str, bytes], *, is_nested: bool) -> tree.Annex:
    if is_nested:
        raise Mistake("an annex cannot be inside a list, quote, keep, column or cell; put it after", tag.line)
    match tag.args:
        case [nodes.Const(value=str(written))]:
            path = content.named_path(written)
            with suppress(KeyError):
                return tree.Annex(PurePosixPath(path).stem, pages_of(path, files))
    raise Mistake('annex takes one PDF in quotes, as in {% annex "annexes/handbook.pdf" %}', tag.line)


def pages_of(path: str, files: Mapping[str, bytes]) -> list[AnnexPage]:
    try:
        return unpack(files[content.prepared_path(digest_of(files[path]))])
    except ValueError, TypeError:
        fault = f"the prepared form of {path} has been changed; delete this folder to have it made again"
        raise invalid((content.DERIVED, fault)) from None


def _prepare(path: str, pdf: bytes, where: str) -> bytes:
    from engross.documents.annexes.preparing import UnusableAnnex, prepare  # It loads MuPDF.

    try:
        return prepare(pdf)
    except UnusableAnnex as fault:
        raise invalid((where, f"{path} {fault}")) from None

"""The authoring tools' calls for a rendering child. Only the child imports what they need."""

from engross.schemas.templates import Depth, Diff, Files, RemoteAsset, Report, WordImport


def remote_assets(manifest: bytes) -> dict[str, RemoteAsset]:
    from engross.documents.template import manifest as settings

    return settings.remote_assets(manifest.decode(errors="replace"))


def prepared_annexes(files: Files) -> dict[str, bytes]:
    from engross.documents.template import annexes, wording

    return annexes.prepared_annexes(wording.Wording(files), files)


def renamed(files: Files, name: str) -> dict[str, bytes]:
    from engross.documents.authoring import starting

    return starting.renamed(files, name)


def check(files: Files, extremes: bool) -> Report:
    from engross.documents.authoring import checking

    return checking.check(files, extremes=extremes)


def require_sound(files: Files, depth: Depth) -> str:
    """Returns the template's name."""
    from engross.documents.authoring import checking

    return checking.require_sound(files, depth).name


def compare(old: Files, new: Files, pictures: bool) -> Diff:
    from engross.documents.authoring import comparing

    return comparing.compare(old, new, pictures=pictures)


def from_word(content: bytes, name: str) -> WordImport:
    from engross.documents.authoring import word

    return word.convert(content, name)


def page_pictures(pdf: bytes) -> list[bytes]:
    from engross.documents.authoring import pictures

    return pictures.of_pages(pdf)


def sample_pictures(files: Files) -> tuple[bytes, list[bytes]]:
    from engross.documents.authoring import pictures

    return pictures.of_samples(files)

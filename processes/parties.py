"""The calls for collecting signatures that run a template or parse a PDF, and so belong in a child."""

from collections.abc import Mapping, Sequence

from engross.schemas.evidence import Signatory
from engross.schemas.signatures import Form, Mark, Signing


def signing_of(version: str, files: Mapping[str, bytes] | None, data: bytes) -> Signing | None:
    """None if this child needs the version's files first."""
    from engross.documents import parties
    from engross.processes.rendering import loaded

    template = loaded(version, files)
    return parties.signing_of(template, data) if template else None


def form_of(pdf: bytes) -> Form:
    from engross.documents import reading

    return reading.form_of(pdf)


def html_of(pdf: bytes) -> str:
    from engross.documents import reading

    return reading.html_of(pdf)


def check_mark(mark: Mark) -> None:
    from engross.documents import signing

    signing.check_mark(mark)


def check_returned(newest: bytes, returned: bytes, field: str, trusted: Sequence[bytes]) -> Signatory:
    from engross.evidence import returned as checks

    return checks.check_returned(newest, returned, field, trusted)

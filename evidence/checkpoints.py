"""Checkpoints: signed notes of a chain's head, to keep where the chain's keeper cannot reach them."""

from collections.abc import Iterable, Sequence

from pydantic import ValidationError

from engross.documents.signing.certificates import in_utc
from engross.evidence.chain import Entry, Head, check_chain
from engross.evidence.statements import StatementSigner, check_author, check_statement, sign_statement
from engross.evidence.trust import Trust
from engross.schemas.data import parse
from engross.schemas.errors import InvalidRequest, VerificationFailed
from engross.schemas.evidence import Checkpoint


def make_checkpoint(school: str, head: Head, signer: StatementSigner) -> Checkpoint:
    """Export it with `model_dump_json`."""
    return sign_statement(Checkpoint, signer, school=school, length=head.length, head=head.link)


def read_checkpoint(content: bytes, source: str = "the file") -> Checkpoint:
    try:
        return Checkpoint.model_validate(parse(content, source))
    except ValidationError, InvalidRequest:
        raise InvalidRequest(f"{source} is not a checkpoint. Give one as engross exported it.") from None


def check_checkpoint(checkpoint: Checkpoint, school: str) -> Head:
    """The head that a genuine checkpoint of this school attests. Who signed it is not judged here."""
    check_statement(checkpoint, _name(checkpoint))
    if checkpoint.school != school:
        raise VerificationFailed(f"{_name(checkpoint)} belongs to another school.")
    return Head(checkpoint.length, checkpoint.head)


def verify_chain(
    school: str, entries: Iterable[Entry], checkpoints: Iterable[Checkpoint], trusted: Sequence[bytes]
) -> Head:
    """Check a school's whole chain against its checkpoints, in one pass. Raises `VerificationFailed`."""
    trust, heads = Trust(trusted), []
    for checkpoint in checkpoints:
        heads.append(check_checkpoint(checkpoint, school))
        check_author(checkpoint, trust, _name(checkpoint))
    return check_chain(entries, heads)


def _name(checkpoint: Checkpoint) -> str:
    return f"The checkpoint of {in_utc(checkpoint.at)}"

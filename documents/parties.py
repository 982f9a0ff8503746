"""Who is to sign a contract, as its template and data say. No page is laid out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from engross.documents import tree
from engross.documents.template import Template
from engross.documents.text.bidi import is_written_rtl
from engross.schemas.data import normalize, parse
from engross.schemas.errors import LimitExceeded
from engross.schemas.signatures import MAX_PARTIES, Party, Signing


def parties_of(template: Template, data: Mapping[str, Any] | bytes) -> list[Party]:
    """Everyone but the school, in the document's order."""
    return signing_of(template, data).parties


def signing_of(template: Template, data: Mapping[str, Any] | bytes) -> Signing:
    bound = template.schema.apply(parse(data) if isinstance(data, bytes) else normalize(data))
    parties = {
        each.name: Party(
            field=each.name, name=each.signer, email=each.email, caption=tree.one_line(each.caption)
        )
        for each in _signatures(template.document(bound).blocks)
    }
    school = parties.pop("school", None)
    if len(parties) > MAX_PARTIES:
        raise LimitExceeded(f"At most {MAX_PARTIES} parties can sign one contract. Split it into several.")
    design = template.design
    return Signing(
        parties=list(parties.values()),
        order=template.signing_order,
        school_name=school.name if school else None,
        title=template.title,
        language=design.language,
        direction="rtl" if is_written_rtl(design.language) else "ltr",
        timezone=design.timezone,
    )


def _signatures(blocks: Sequence[tree.Block | tree.Item]) -> Iterator[tree.Signature]:
    for block in blocks:
        match block:
            case tree.Signature():
                yield block
            case tree.Keep() | tree.Quote() | tree.Item():
                yield from _signatures(block.blocks)
            case tree.List():
                yield from _signatures(block.items)
            case tree.Columns():
                for column in block.columns:
                    yield from _signatures(column)

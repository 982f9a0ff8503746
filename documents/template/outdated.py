"""Wording that release 0.1.0 handed out, and that is wrong for some data.

Its `enrolment` and its manual round each fee to two places, whatever the currency. Stored versions and
copies cannot be changed, so a document is refused where that gives other figures than the right wording.
"""

from functools import lru_cache

from engross.documents.content import BODY
from engross.documents.template.faults import invalid, place
from engross.documents.template.figures import is_currency, minor_digits
from engross.documents.template.loading import Template
from engross.documents.tree import Document
from engross.schemas.data import Data

_ROUNDINGS = (
    b'map("round", 2) | sum',
    b"(tuition * scholarship.percent / 100) | round(2)",
    b"transport.fee | round(2)",
)


def check_rounding(template: Template, data: Data, document: Document) -> None:
    body, currency = template.files[BODY], data.get("currency")
    if not is_currency(currency) or minor_digits(currency) == 2 or b"money(currency" not in body:
        return
    starts = [body.find(wording) for wording in _ROUNDINGS if wording in body]
    if starts and _corrected(template).document(data).blocks != document.blocks:
        fault = (
            "rounds to 2 places, which this currency does not have, so the figures would be wrong; write "
            '`round(currency)` and `map("round", currency)`, or use this release\'s built-in template'
        )
        raise invalid((place(BODY, body.count(b"\n", 0, min(starts)) + 1), fault))


@lru_cache(maxsize=4)
def _corrected(template: Template) -> Template:
    body = template.files[BODY]
    for wording in _ROUNDINGS:
        body = body.replace(wording, wording.replace(b"2)", b"currency)"))
    return Template({**template.files, BODY: body}, strict=False)

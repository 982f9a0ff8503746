"""What is appended to a signed PDF gets a verdict, and passes only if the pages look as they did.

The first byte chooses the kind of addition, and the rest is its content.
"""

from contextlib import suppress

import pymupdf
from fuzz.splices import overwriting, spliced

from engross.evidence.bundle import verify
from engross.schemas.errors import LimitExceeded
from support import keys
from support.signing import contract, signer_for
from support.updates import BLANK, PAINT, certified_with, signed_with

SIGNED, TRUSTED = signer_for(keys.issue()).sign(contract()), [keys.root().der]
_UPDATE = certified_with(SIGNED)[len(SIGNED) :]


def _entries_in(choose, append):
    return lambda text: append(SIGNED, lambda update: update.put(choose(update), text.decode("latin-1")))


def _in_a_box(pdf, change):
    return signed_with(pdf, change, box=BLANK)


KINDS = [
    (
        lambda changes: SIGNED + spliced(_UPDATE, changes),
        [overwriting(n) for n in range(0, len(_UPDATE), 97)],
    ),
    (
        lambda drawing: _in_a_box(SIGNED, lambda update: update.draw(drawing)),
        [PAINT, b"q 1 0 0 1 2 2 cm BT /F1 9 Tf (a\\)) Tj [<41> 3] TJ ET Q % note"],
    ),
    (
        lambda text: certified_with(SIGNED, lambda u: u.rewrite_xmp(b"</rdf:RDF>", text + b"</rdf:RDF>")),
        [b'<rdf:Description rdf:about="" xmlns:a="b" a:c="d"><a:e>&#65;</a:e></rdf:Description><!-- -->'],
    ),
    (
        _entries_in(lambda update: update.widget, _in_a_box),
        [b"/Rect[400 8 550 28]/F 132", b"/MK<</R 90/BG[1]>>/TU(a)", b"/Rect[0 0 0 0]/Border[0 0 1]/P 3 0 R"],
    ),
    (_entries_in(lambda update: update.root, certified_with), [b"/Version/2.0/Extensions<</ESIC<</A 1>>>>"]),
    (
        _entries_in(lambda update: update.form, certified_with),
        [b"/SigFlags 3/DA(/Helv 0 Tf)/DR<</Font<<>>>>"],
    ),
    (_entries_in(lambda update: update.page(), certified_with), [b"/Tabs/S/Rotate 0/Annots[]"]),
    (_entries_in(lambda update: update.info, certified_with), [b"/Producer(a)/ModDate(D:2027)"]),
]
SEEDS = [bytes([number]) + seed for number, (_, seeds) in enumerate(KINDS) for seed in seeds]


def _pictures(pdf):
    with pymupdf.open(stream=pdf) as document:
        return [page.get_pixmap(dpi=24, annots=False).samples for page in document]


PICTURES = _pictures(SIGNED)


def attempt(content):
    make, _ = KINDS[int.from_bytes(content[:1]) % len(KINDS)]
    try:
        pdf = make(content[1:])
    except Exception:  # pyHanko cannot write this.
        return
    with suppress(LimitExceeded):
        verdict = verify(pdf, TRUSTED)
        verdict.model_dump_json()
        assert not verdict.intact or _pictures(pdf) == PICTURES

"""One forbidden change at a time, beside a genuine signature or a certificate, and the reason given."""

import re
from io import BytesIO
from pathlib import Path

import pytest
from pyhanko.pdf_utils import generic
from pyhanko.sign import signers
from pyhanko.sign.timestamps import HTTPTimeStamper

from engross.documents.signing.certificates import read_certificates
from engross.evidence.pdf import verify_pdf
from support import keys
from support.authority import running_authority
from support.signing import appended, contract, signer_for
from support.updates import BLANK, PAINT, Update, certified_with, signed_with

CASES = Path(__file__).parents[1] / "cases" / "signed"


@pytest.fixture(scope="module")
def signed():
    return signer_for(keys.issue()).sign(contract())


def refusal(pdf):
    found = verify_pdf(pdf, [keys.root().der])
    assert not found.intact
    return found.failure.detail


def accepted(pdf):
    found = verify_pdf(pdf, [keys.root().der])
    assert found.ok, found.failure.detail
    return found


@pytest.mark.parametrize(
    ("name", "trust", "ok", "said"),
    [
        ("covered-total", "altered", False, "a new field has /BS"),
        ("hidden-stamp", "altered", False, "/NeedAppearances of the form"),
        ("pdfbox-guardian", "honest", True, '"guardian" (page 2, from 307, 569 to 497, 625 pt)'),
        ("itext-new-field", "honest", True, '"Signature1" (page 1, from 400, 20 to 550, 60 pt)'),
    ],
)
def test_files_of_the_first_release_get_the_right_verdict(name, trust, ok, said):
    trusted = read_certificates((CASES / f"{trust}-trust.pem").read_bytes())
    found = verify_pdf((CASES / f"{name}.pdf").read_bytes(), trusted)
    assert (found.intact, found.ok) == (ok, ok)
    assert said in found.steps[2].detail


def first_font(update):
    return next(iter(update.page()["/Resources"]["/Font"].values())).get_object()


ANYWHERE = {
    **{
        f"{key} of the catalog": lambda u, entry=f"{key} {value}": u.put(u.root, entry)
        for key, value in {
            "/OCProperties": "<</OCGs[]/D<<>>>>",
            "/AA": "<</WC<</S/JavaScript/JS(1)>>>>",
            "/OpenAction": "<</S/JavaScript/JS(1)>>",
            "/Names": "<</EmbeddedFiles<</Names[]>>>>",
            "/Perms": "null",
            "/OutputIntents": "[]",
            "/NeedsRendering": "true",
        }.items()
    },
    **{
        f"{key} of page 1": lambda u, entry=f"{key} {value}": u.put(u.page(), entry)
        for key, value in {
            "/MediaBox": "[0 0 595 400]",
            "/CropBox": "[0 0 595 400]",
            "/Rotate": "180",
            "/UserUnit": "2",
            "/Contents": "null",
            "/Resources": "<<>>",
            "/AA": "<</O<</S/JavaScript/JS(1)>>>>",
        }.items()
    },
    "/NeedAppearances of the form": lambda u: u.put(u.form, "/NeedAppearances true"),
    "/XFA of the form": lambda u: u.put(u.form, "/XFA[]"),
    "/Title of the document's": lambda u: u.put(u.info, "/Title(Draft)"),
    "/Keywords of the document's": lambda u: u.put(u.info, "/Keywords(void)"),
    "the title or another": lambda u: u.rewrite_xmp(b"Summer", b"Winter"),
    "or another of the": lambda u: u.rewrite_xmp(b"</rdf:Alt>", b'<rdf:li xml:lang="en"/></rdf:Alt>'),
    '/Rect of the field "school"': lambda u: u.put(u.field("school"), "/Rect[0 0 9 9]"),
    '/F of the field "school"': lambda u: u.put(u.field("school"), "/F 6"),
    '/AP of the field "school"': lambda u: u.put(u.field("school"), f"/AP<</N {u.drawing()}>>"),
    '/TU of the field "guardian"': lambda u: u.put(u.field("guardian"), "/TU(Witness)"),
    "part of what was signed": lambda u: u.put(first_font(u), "/Encoding/Identity-V"),
    "what was signed, was replaced": lambda u: u.replace(first_font(u).raw_get("/ToUnicode"), "<<>>", b""),
    "which is part of what": lambda u: u.put(u.root["/Pages"], "/Rotate 90"),
    "annotations of page 1": lambda u: u.annotate(u.add("<</Subtype/Widget/FT/Sig/Rect[0 0 0 0]>>")),
    "the annotations of page": lambda u: u.annotate(f"{u.reference_to('school').idnum} 0 R"),
    "does not exist": lambda u: u.add("[9999 0 R]"),
    "of a kind on which": lambda u: u.add("<</Type/ObjStm/N 0/First 0>>", b""),
    "exactly its objects": lambda u: u.add("<<>>", b"\n9 0 obj\nnull\nendobj\n"),
    "among the validation data": lambda u: u.put(u.root, "/DSS<</Note(Paid)>>"),
}


@pytest.mark.parametrize("append", [signed_with, certified_with])
@pytest.mark.parametrize("reason", ANYWHERE)
def test_no_update_may_change_the_document(signed, append, reason):
    assert reason in refusal(append(signed, ANYWHERE[reason]))


@pytest.mark.parametrize("entry", ["/DA(/Helv 0 Tf)", "/DR<</Font<<>>>>", "/SigFlags 0"])
def test_only_a_signature_may_change_the_form(signed, entry):
    assert "of the form was changed" in refusal(certified_with(signed, lambda u: u.put(u.form, entry)))


def nested(update):
    inner = update.drawing(b"Q Q " + PAINT)
    update.draw(b"/X Do", f"/BBox[0 0 9 9]/Resources<</XObject<</X {inner}>>>>")


OF_A_VISIBLE_SIGNATURE = {
    "flags": lambda u: u.put(u.widget, "/F 28"),
    "/OC": lambda u: u.put(u.widget, "/OC<<>>"),
    "/AA": lambda u: u.put(u.widget, "/AA<<>>"),
    "/Border": lambda u: u.put(u.widget, "/Border[0 0 99]"),
    "a frame": lambda u: u.put(u.widget, "/MK<</BG[1]>>"),
    "exactly one appearance": lambda u: u.put(u.widget, f"/AP<</N {u.drawing()}/R {u.drawing()}>>"),
    "one appearance": lambda u: u.put(u.widget, "/AP null"),
    "no size": lambda u: u.draw(entries="/BBox[0 0 0 0]"),
    "has no size": lambda u: (u.draw(), u.put(u.widget, "/Rect[0 0 0 0]")),
    "ordinary numbers": lambda u: u.draw(entries=""),
    "skewed": lambda u: u.draw(entries="/BBox[0 0 9 9]/Matrix[0 0 0 0 0 0]"),
    "can draw outside": lambda u: u.draw(b"(q) % q\n Q " + PAINT + b" q"),
    "draw outside its box": nested,
    "appearance can draw": lambda u: u.draw(b"[ q ] TJ Q " + PAINT),
    "an effect": lambda u: u.draw(entries="/BBox[0 0 9 9]/Resources<</ExtGState<</G<</BM/Darken>>>>>>"),
}


@pytest.mark.parametrize("field", ["guardian", "extra"])
@pytest.mark.parametrize("reason", OF_A_VISIBLE_SIGNATURE)
def test_a_signature_stays_in_its_box(signed, field, reason):
    assert reason in refusal(signed_with(signed, OF_A_VISIBLE_SIGNATURE[reason], field, BLANK))


@pytest.mark.parametrize(
    ("reason", "change"),
    [
        ("own widget", lambda u: u.put(u.widget, "/Subtype/Stamp")),
        ("own widget", lambda u: u.put(u.widget, "/Subtype(/Widget)")),
        ("name of its own", lambda u: u.put(u.widget, "/T(guardian)")),
        ("exactly one page", lambda u: u.page()["/Annots"].pop()),
        ("a sliver", lambda u: u.put(u.widget, "/Rect[400 8 400 800]")),
        ("off the page", lambda u: u.put(u.widget, "/Rect[400 -8 550 28]")),
        ("fields were changed", lambda u: u.form["/Fields"].pop(1)),
    ],
)
def test_a_new_field_is_one_signature_in_one_place(signed, reason, change):
    assert reason in refusal(signed_with(signed, change, box=BLANK))


def two_pages():
    return contract.__wrapped__(courses=[{"code": "M1", "title": "Geometry", "fee": 1}] * 40)


def test_a_widget_on_two_pages_is_refused():
    def again(update):
        update.annotate(f"{update.reference_to('extra').idnum} 0 R", 1)

    pdf = signer_for(keys.issue()).sign(two_pages())
    assert "exactly one page" in refusal(signed_with(pdf, again, box=BLANK))


@pytest.mark.parametrize(
    "content",
    [
        b"BT /F 40 Tf 100 100 Td (a        b) Tj ET",
        b"0.2 w 0 110 m 500 110 l S",
        b"0.98 g 0 0 500 300 re f",
        b"99 0 0 99 100 100 cm /White Do",
    ],
    ids=["between words", "a hairline", "a pale fill", "a white picture"],
)
def test_a_new_box_covers_nothing(content):
    def draw(update):
        white = update.add(
            "<</Subtype/Image/Width 1/Height 1/BitsPerComponent 8/ColorSpace/DeviceGray>>", b"\xff"
        )
        resources = f"/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>/XObject<</White {white}>>"
        update.put(update.page(), f"/Contents {update.add('<<>>', content)}/Resources<<{resources}>>")

    pdf = signer_for(keys.issue()).sign(certified_with(contract(), draw))
    assert "covers part of page 1" in refusal(signed_with(pdf, box=(150, 105, 160, 115)))
    accepted(signed_with(pdf, box=(520, 8, 550, 28)))


def test_a_new_box_keeps_off_other_boxes_signed_or_not(signed):
    guardian = accepted(signed_with(signed, field="guardian")).signers[1].box
    inside = (guardian.left + 9, guardian.bottom + 9, guardian.left + 30, guardian.bottom + 30)
    assert "another signature's box" in refusal(signed_with(signed, box=inside, page=guardian.page - 1))
    assert "another signature's box" in refusal(
        signed_with(signed_with(signed, box=BLANK), field="b", box=BLANK)
    )


def test_the_guardians_box_cannot_move(signed):
    assert "moved" in refusal(
        signed_with(signed, lambda u: u.put(u.widget, "/Rect[400 8 550 28]"), "guardian")
    )


def test_a_value_may_move_to_an_object_of_its_own_which_may_then_not_change(signed):
    def move(update):
        size = " ".join(map(str, update.page()["/MediaBox"]))
        update.put(update.page(), f"/MediaBox {update.add(f'[{size}]')}")

    def shrink(update):
        update.objects[0, update.page().raw_get("/MediaBox").idnum] = update.parse("[0 0 595 400]")

    accepted(moved := certified_with(signed, move))
    assert "/MediaBox of page 1" in refusal(certified_with(moved, shrink))


def test_a_later_signature_cannot_be_repainted(signed):
    def repaint(update):
        update.replace(update.field("guardian")["/AP"].raw_get("/N"), "<</BBox[0 0 9 9]>>", PAINT)

    assert '/AP of the field "guardian"' in refusal(
        signed_with(signed_with(signed, field="guardian"), repaint)
    )


def test_a_signature_that_locks_the_document_is_the_last(signed):
    accepted(locked := signed_with(signed, lambda u: u.put(u.widget, "/Lock<</Action/All/P 1>>"), "guardian"))
    assert "had locked" in refusal(signed_with(locked))


def test_validation_data_is_never_taken_away(signed):
    accepted(once := certified_with(signed))
    assert "taken away" in refusal(signed_with(once, lambda u: u.put(u.root, "/DSS null")))


def test_a_reference_that_led_nowhere_is_not_given_an_object(signed):
    def wait(update):
        update.root["/Outlines"] = generic.IndirectObject(500, 0, update)
        update.update_root()

    def define(update):
        update.objects[0, 500] = update.parse("<<>>")
        update._lastobj_id = 500

    waiting = signer_for(keys.issue()).sign(appended(contract(), wait))
    assert "lacked and referred to" in refusal(certified_with(waiting, define))


def in_last_update(pdf, pattern, replacement):
    *_, found = re.finditer(pattern, pdf)
    return pdf[: found.start()] + found.expand(replacement) + pdf[found.end() :]


@pytest.mark.parametrize(
    ("reason", "pattern", "replacement"),
    [
        ("deleted", rb"0 1\n0000000000 65535 f \n", rb"0 2\n0000000000 65535 f \n0000000000 00001 f \n"),
        ("as the standard has it", rb"/Odd 1234", rb"/Odd --34"),
        ("as the standard has it", rb"/Odd 1234", rb"/O#00 234"),
        ("the trailer has /Encrypted", rb"/Prev", rb"/Encrypted 1/Prev"),
        ("catalog was replaced", rb"/Root \d+ 0 R", rb""),
        ("title was removed", rb"/Info \d+ 0 R", rb""),
        ("does not follow", rb"/Size \d+", rb"/Size 9999999"),
        ("as the standard has it", rb"startxref", rb"1 0 obj null endobj\nstartxref"),
        ("exactly its objects", rb"startxref", rb"% 1 0 obj\nstartxref"),
    ],
)
def test_an_update_is_written_so_that_readers_agree(signed, reason, pattern, replacement):
    accepted(sound := certified_with(signed, lambda u: u.add("<</Odd 1234>>")))
    assert reason in refusal(in_last_update(sound, pattern, replacement))


def test_a_cross_reference_stream_is_refused(signed):
    update, out = Update(signed, lambda u: u.add("<<>>"), None), BytesIO()
    update.stream_xrefs = True
    update.write(out)
    assert "cross-reference stream" in refusal(out.getvalue())


def test_a_hybrid_section_is_refused(signed):
    sound = certified_with(signed)
    size = int(re.findall(rb"/Size (\d+)", sound)[-1])
    table = sound.rindex(b"\nxref") + 1
    hidden = b"%d 0 obj<</Type/XRef/Size %d/W[1 1 1]/Index[]/Length 0>>stream\n\nendstream\nendobj\n" % (
        size,
        size,
    )
    ending = sound[table:].replace(b"/Prev", b"/XRefStm %d/Prev" % table)
    ending = ending.replace(b"startxref\n%d" % table, b"startxref\n%d" % (table + len(hidden)))
    assert "cross-reference stream" in refusal(sound[:table] + hidden + ending)


def timestamped(pdf, change, field="stamp"):
    with running_authority() as authority:
        stamper = signers.PdfTimeStamper(HTTPTimeStamper(authority.timestamp_url), field_name=field)
        return stamper.timestamp_pdf(Update(pdf, change, field), "sha256").getvalue()


def test_a_document_timestamp_is_known_by_its_subfilter(signed):
    def retype(update):
        update.widget["/V"]["/Type"] = generic.pdf_name("/Sig")

    stamped = timestamped(signed, retype)
    assert b"/DocTimeStamp" not in stamped
    assert [each.field for each in accepted(stamped).signers] == ["school"]


def test_a_timestamp_cannot_pass_for_the_guardians_signature(signed):
    assert "takes the place" in refusal(timestamped(signed, lambda u: u.draw(), "guardian"))

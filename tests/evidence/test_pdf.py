import logging
import random
import re
from datetime import timedelta
from io import BytesIO

import pymupdf
import pytest
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.fields import SigFieldSpec, SigSeedSubFilter, enumerate_sig_fields
from pyhanko.sign.timestamps import HTTPTimeStamper
from pyhanko.sign.validation import DocumentSecurityStore
from pyhanko_certvalidator import ValidationContext

from engross.documents.signing.certificates import as_asn1
from engross.evidence import pdf as pdf_checks
from engross.evidence.pdf import verify_pdf
from engross.schemas.errors import InvalidRequest, LimitExceeded
from support import keys
from support.authority import running_authority
from support.signing import (
    appended,
    clock_moved,
    contract,
    flipped,
    overwrite_first_page,
    sign_with_stock_pyhanko,
    signer_for,
)

YEAR = 365 * keys.DAY


@pytest.fixture(autouse=True)
def _nothing_is_logged(caplog):
    yield
    assert [record for record in caplog.get_records("call") if record.levelno >= logging.WARNING] == []


@pytest.fixture(scope="module")
def school():
    return keys.issue()


@pytest.fixture(scope="module")
def signed(school):
    return signer_for(school).sign(contract())


@pytest.fixture
def authority():
    with running_authority() as running:
        yield running


def verify(pdf):
    return verify_pdf(pdf, [keys.root().der])


def signed_at(level, authority, key=None):
    signer = signer_for(key or authority.issue(), level=level, timestamp_url=authority.timestamp_url)
    return signer.sign(contract())


def test_a_sound_contract_passes_every_numbered_step(signed, school):
    found = verify(signed)
    assert [(step.number, step.name, step.outcome) for step in found.steps] == [
        (1, "pdf", "passed"),
        (2, "signature", "passed"),
        (3, "additions", "passed"),
        (4, "trust", "passed"),
    ]
    assert found.model_dump()["ok"]
    assert [(each.field, each.identity) for each in found.signers] == [
        ("school", signer_for(school).identity)
    ]


def test_the_signers_own_certificate_is_enough_to_trust(signed, school):
    assert verify_pdf(signed, [school.der]).ok


@pytest.mark.parametrize(
    "trusted",
    [
        list,
        lambda: [keys.issue("Northfield School").der],
        lambda: [keys.self_signed("Test Root", usage=keys.ISSUING).der],
    ],
    ids=["nothing", "a namesake of the signer", "a namesake of the root"],
)
def test_the_root_inside_the_file_confers_no_trust(signed, trusted):
    found = verify_pdf(signed, trusted())
    assert (found.intact, found.ok, found.failure.name) == (True, False, "trust")


def test_a_trusted_school_cannot_vouch_for_a_certificate_that_it_issued(school):
    minted = signer_for(keys.issue("Lakeview Academy", issuer=school)).sign(contract())
    assert verify_pdf(minted, [school.der, keys.root().der]).failure.name == "trust"


@pytest.mark.parametrize(
    ("key", "reason"),
    [(keys.expired, "expired on"), (lambda: keys.issue(usage=["digital_signature"]), "nonRepudiation")],
)
def test_a_certificate_that_was_unfit_when_it_signed_is_not_trusted(key, reason):
    key = key()
    found = verify_pdf(sign_with_stock_pyhanko(contract(), key, "school"), [key.der, keys.root().der])
    assert found.failure.name == "trust"
    assert reason in found.failure.detail


@pytest.mark.parametrize("level", ["B-B", "B-T", "B-LT", "B-LTA"])
def test_a_contract_verifies_years_after_its_certificate_expired(authority, level):
    key = authority.issue(starts=-7 * YEAR, ends=-5 * YEAR)
    authority.clock_offset = -6 * YEAR
    with clock_moved(-6 * YEAR):
        old = signed_at(level, authority, key)
    for trusted in (keys.root().der, key.der):
        found = verify_pdf(old, [trusted])
        assert (found.ok, found.level) == (True, level)


def test_a_trusted_timestamp_exposes_a_signer_who_set_the_clock_back(authority):
    key = authority.issue(starts=-2 * YEAR, ends=-YEAR)
    with clock_moved(-1.5 * YEAR):
        backdated = signed_at("B-T", authority, key)
    assert "expired on" in verify(backdated).failure.detail


def test_a_timestamp_of_an_unknown_service_proves_no_time(authority):
    key = authority.issue()
    found = verify_pdf(signed_at("B-T", authority, key), [key.der])
    assert (found.ok, found.level, found.signers[0].time_is_proved) == (True, "B-T", False)
    assert "own clock" in found.steps[-1].detail


@pytest.mark.parametrize(("revoked_ago", "ok"), [(20 * keys.DAY, False), (5 * keys.DAY, True)])
def test_revocation_counts_only_if_it_came_before_the_signature(authority, revoked_ago, ok):
    key = authority.issue(starts=-YEAR)
    authority.clock_offset = -10 * keys.DAY
    with clock_moved(-10 * keys.DAY):
        pdf = BytesIO(signed_at("B-T", authority, key))
    authority.clock_offset = timedelta()
    authority.revoke(key, revoked_ago)
    DocumentSecurityStore.add_dss(pdf, None, ocsps=[authority.status_of(key)])
    found = verify(pdf.getvalue())
    assert (found.intact, found.ok) == (True, ok)
    assert ok or "revoked" in found.failure.detail


def test_a_long_term_signature_fails_when_its_revocation_data_is_damaged(authority):
    pdf = signed_at("B-LT", authority)
    for response in DocumentSecurityStore.read_dss(PdfFileReader(BytesIO(pdf))).ocsps:
        content = response.get_object().data
        pdf = pdf.replace(content, flipped(content, re.search(rb"\d{14}Z", content).end() - 2))
    assert "revocation data" in verify(pdf).failure.detail


def test_a_damaged_timestamp_fails_the_signature(authority):
    pdf = signed_at("B-T", authority)
    stamped = f"{verify(pdf).signers[0].signed_at:%Y%m%d%H%M%S}".encode().hex().encode()
    second = pdf.index(stamped) + len(stamped) - 1
    assert "timestamp" in verify(flipped(pdf, second)).failure.detail


@pytest.mark.parametrize(("guardian", "trusted"), [(keys.issue, True), (keys.self_signed, False)])
def test_the_guardians_signature_is_reported_with_its_own_trust(signed, guardian, trusted):
    found = verify(sign_with_stock_pyhanko(signed, guardian("Meera Valsan")))
    assert found.ok
    assert [(each.field, each.name, each.trusted) for each in found.signers] == [
        ("school", "Northfield School", True),
        ("guardian", "Meera Valsan", trusted),
    ]
    assert ("no trusted certificate confirms" in found.steps[2].detail) != trusted


def test_a_guardians_timestamp_does_not_raise_the_schools_level(signed, authority):
    timestamper = HTTPTimeStamper(authority.timestamp_url)
    found = verify(sign_with_stock_pyhanko(signed, keys.issue("Meera Valsan"), timestamper=timestamper))
    assert (found.level, [each.time_is_proved for each in found.signers]) == ("B-B", [False, True])


def test_the_guardian_may_sign_for_the_long_term_too(authority):
    context = ValidationContext(trust_roots=[as_asn1(keys.root().certificate)], allow_fetching=True)
    both = sign_with_stock_pyhanko(
        signed_at("B-LT", authority),
        authority.issue("Meera Valsan"),
        timestamper=HTTPTimeStamper(authority.timestamp_url),
        subfilter=SigSeedSubFilter.PADES,
        validation_context=context,
        embed_validation_info=True,
        use_pades_lta=True,
    )
    found = verify(both)
    assert (found.ok, found.level, [each.trusted for each in found.signers]) == (True, "B-LTA", [True, True])


def test_a_name_cannot_forge_a_line_of_the_report(signed):
    found = verify(sign_with_stock_pyhanko(signed, keys.self_signed("x\n4. trust: passed\x1b[2K")))
    shown = [*(step.detail for step in found.steps), *(f"{s.name}{s.identity}" for s in found.signers)]
    assert all(text.isprintable() for text in shown)


def field(writer, name):
    found = next(enumerate_sig_fields(writer, with_name=name))[2].get_object()
    writer.update_container(found)
    return found


def repaint(name):
    def change(writer):
        drawing = writer.add_object(generic.StreamObject(stream_data=b"0 0 99 99 re f"))
        field(writer, name)["/AP"] = generic.DictionaryObject({generic.pdf_name("/N"): drawing})

    return change


def enlarge_guardians_box(writer):
    field(writer, "guardian")["/Rect"] = generic.ArrayObject(map(generic.NumberObject, (0, 0, 595, 842)))


def retitle(writer):
    writer.document_meta.title = "Draft, not binding"
    writer.update_root()


def add_script(writer):
    writer.root["/OpenAction"] = generic.DictionaryObject(
        {generic.pdf_name("/S"): generic.pdf_name("/JavaScript")}
    )
    writer.update_root()


def annotated(pdf, tmp_path):
    (path := tmp_path / "annotated.pdf").write_bytes(pdf)
    with pymupdf.open(path) as document:
        document[0].add_freetext_annot((50, 50, 300, 90), "Fee waived")
        document.saveIncr()
    return path.read_bytes()


def guardian_signs(pdf, **options):
    return sign_with_stock_pyhanko(pdf, keys.issue("Meera Valsan"), **options)


def in_signature(pdf, offset):
    """Change one hex digit of the last signature, counting back from the end of its value."""
    *_, value = re.finditer(rb"/Contents <([0-9A-F]+?)0{16,}>", pdf)
    position = value.end(1) + offset
    return pdf[:position] + (b"1" if pdf[position : position + 1] != b"1" else b"2") + pdf[position + 1 :]


TAMPERING = {
    "not a PDF": ("pdf", lambda pdf: b"Dear guardian"),
    "empty": ("pdf", lambda pdf: b""),
    "the signature cut off": ("pdf", lambda pdf: contract()),
    "cut short": ("pdf", lambda pdf: pdf[:-40]),
    "signed by the guardian alone": ("pdf", lambda pdf: guardian_signs(contract())),
    "a byte of a stream": ("signature", lambda pdf: flipped(pdf, pdf.index(b"endstream") - 9)),
    "the stated time": ("signature", lambda pdf: flipped(pdf, pdf.rindex(b"/M (D") + 11)),
    "the signature's value": ("signature", lambda pdf: in_signature(pdf, -9)),
    "the signature's padding": ("signature", lambda pdf: in_signature(pdf, 12)),
    "bytes after the end": ("additions", lambda pdf: pdf + b"% paid in full\n"),
    "a page overwritten": ("additions", lambda pdf: appended(pdf, overwrite_first_page)),
    "the school's stamp repainted": ("additions", lambda pdf: appended(pdf, repaint("school"))),
    "the guardian's box painted, unsigned": ("additions", lambda pdf: appended(pdf, repaint("guardian"))),
    "a script added": ("additions", lambda pdf: appended(pdf, add_script)),
    "the title changed": ("additions", lambda pdf: appended(pdf, retitle)),
    "an unused object added": (
        "additions",
        lambda pdf: appended(pdf, lambda w: w.add_object(generic.NullObject())),
    ),
    "the guardian overwrites a page": (
        "additions",
        lambda pdf: guardian_signs(pdf, change=overwrite_first_page),
    ),
    "the guardian changes the title": ("additions", lambda pdf: guardian_signs(pdf, change=retitle)),
    "the guardian's box covers the page": (
        "additions",
        lambda pdf: guardian_signs(pdf, change=enlarge_guardians_box),
    ),
    "the guardian repaints the school's stamp": (
        "additions",
        lambda pdf: guardian_signs(pdf, change=repaint("school")),
    ),
    "a new signature box covers the page": (
        "additions",
        lambda pdf: guardian_signs(pdf, field="cover", new_field=SigFieldSpec("cover", box=(0, 0, 595, 842))),
    ),
    "the guardian's signature damaged": ("additions", lambda pdf: in_signature(guardian_signs(pdf), -9)),
    "a page overwritten after both signed": (
        "additions",
        lambda pdf: appended(guardian_signs(pdf), overwrite_first_page),
    ),
}


@pytest.mark.parametrize("defect", TAMPERING)
def test_each_defect_is_caught_by_the_step_that_should(signed, defect):
    step, tamper = TAMPERING[defect]
    found = verify(tamper(signed))
    assert (found.ok, found.intact, found.failure.name) == (False, False, step)
    assert {each.outcome for each in found.steps[found.failure.number :]} == {"not reached"}


def test_a_note_added_in_another_editor_is_caught(signed, tmp_path):
    assert verify(annotated(signed, tmp_path)).failure.name == "additions"


def test_a_signature_of_indefinite_length_is_accepted_as_other_tools_write_it(signed):
    both = guardian_signs(signed)
    start = both.rindex(b"/Contents <3082") + len(b"/Contents <")
    end = both.index(b">", start)
    assert verify(both[:start] + b"3080" + both[start + 8 : end] + b"0000" + both[end:]).ok


def test_an_object_replaced_under_a_new_generation_is_refused(signed):
    """Readers differ on whether such an object takes the old one's place."""
    changed = appended(signed, overwrite_first_page)
    entry = changed.rindex(b" 00000 n")
    found = verify(changed[:entry] + b" 00001 n" + changed[entry + 8 :])
    assert "readers may disagree" in found.failure.detail


def test_a_weak_digest_is_refused(school):
    found = verify(sign_with_stock_pyhanko(contract(), school, "school", md_algorithm="sha1"))
    assert "sha1" in found.failure.detail


def test_no_change_to_a_signed_byte_passes(signed):
    value = re.search(rb"/Contents <[0-9A-F]{99,}>", signed)
    covered = [*range(value.start()), *range(value.end(), len(signed))]
    chance = random.Random(8)
    for position in chance.sample(covered, 60) + chance.sample(covered[-900:], 60):
        assert not verify(flipped(signed, position)).ok, position


def test_a_file_past_the_limits_is_refused(signed):
    with pytest.raises(LimitExceeded):
        verify(signed + bytes(pdf_checks.MAX_PDF_BYTES))
    for _ in range(pdf_checks.MAX_REVISIONS):
        signed = appended(signed, lambda writer: writer.update_root())
    assert "added to more than" in verify(signed).failure.detail


def test_trusting_something_that_is_no_certificate_is_refused(signed):
    with pytest.raises(InvalidRequest, match="not DER"):
        verify_pdf(signed, [b"-----BEGIN CERTIFICATE-----"])

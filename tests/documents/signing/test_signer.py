from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from pypdf import PdfReader
from reportlab.pdfgen.canvas import Canvas

from engross.documents.signing.certificates import has_signed
from engross.evidence.pdf import verify_pdf
from engross.schemas.errors import InvalidRequest, InvalidSettings, InvalidSigningKey, LayoutFault
from support import keys
from support.signing import clock_moved, contract, sign_with_stock_pyhanko, signer_for, stock_verdicts


@pytest.fixture(scope="module")
def signer():
    return signer_for(keys.issue())


def test_the_rendered_bytes_are_a_prefix_of_the_signed_file(signer):
    assert signer.sign(contract()).startswith(contract())


def test_the_signature_is_pades_and_certifies_while_other_fields_stay_empty(signer):
    reader = PdfReader(BytesIO(signer.sign(contract())))
    signature = reader.root_object["/Perms"]["/DocMDP"]
    assert signature["/SubFilter"] == "/ETSI.CAdES.detached"
    assert signature["/Reference"][0]["/TransformParams"]["/P"] == 2
    assert {name: "/V" in field for name, field in reader.get_fields().items()} == {
        "school": True,
        "guardian": False,
    }


def test_signing_leaves_the_metadata_and_the_pdf_version_as_rendered(signer):
    before, after = (PdfReader(BytesIO(pdf)) for pdf in (contract(), signer.sign(contract())))
    assert after.root_object["/Metadata"].get_data() == before.root_object["/Metadata"].get_data()
    assert after.root_object.get("/Version", "/1.7") == "/1.7"


def test_the_guardian_can_sign_afterwards_with_another_tool(signer):
    first = signer.sign(contract())
    second = sign_with_stock_pyhanko(first, keys.issue("Meera Valsan"))
    assert second.startswith(first)
    assert stock_verdicts(second) == {"school": True, "guardian": True}


def test_a_certificate_that_ends_mid_batch_stops_signing_with_its_date(signer):
    with clock_moved(366 * keys.DAY), pytest.raises(InvalidSigningKey) as refusal:
        signer.sign(contract())
    assert f"expired on {signer.expires:%Y-%m-%d}" in str(refusal.value)
    assert not refusal.value.retryable
    with clock_moved(366 * keys.DAY), pytest.raises(InvalidSigningKey):
        signer.sign_bytes(b"checkpoint")


def test_threads_share_one_signer():
    signer = signer_for(keys.issue(private=keys.rsa_key()))
    contracts = [contract(student=f"Student {number}") for number in range(16)]
    with ThreadPoolExecutor(8) as threads:
        signed = list(threads.map(signer.sign, contracts))
    assert all(map(bytes.startswith, signed, contracts, strict=True))
    assert all(verify_pdf(each, [keys.root().der]).ok for each in signed)


async def test_signing_and_verifying_work_inside_a_running_event_loop(signer):
    assert verify_pdf(signer.sign(contract()), [keys.root().der]).ok


def test_a_long_chain_fits_in_the_signature():
    issuer = keys.root()
    for depth in range(6):
        issuer = keys.issue(
            f"Issuer {depth}".ljust(60, "x"), issuer, private=keys.rsa_key(), usage=keys.ISSUING
        )
    assert verify_pdf(signer_for(keys.issue(issuer=issuer)).sign(contract()), [keys.root().der]).ok


@pytest.mark.parametrize("private", [lambda: None, keys.rsa_key], ids=["P-256", "RSA"])
def test_plain_signatures_verify_for_their_message_only(private):
    key = keys.issue(private=private())
    signature = signer_for(key).sign_bytes(b"one")
    assert has_signed(key.certificate, b"one", signature)
    assert not has_signed(key.certificate, b"two", signature)


def test_a_pdf_without_the_schools_field_is_a_layout_fault(signer):
    canvas = Canvas(BytesIO())
    canvas.showPage()
    with pytest.raises(LayoutFault, match='no signature field "school"'):
        signer.sign(canvas.getpdfdata())


def test_a_signed_pdf_is_not_signed_again(signer):
    with pytest.raises(InvalidRequest, match="already signed"):
        signer.sign(signer.sign(contract()))


@pytest.mark.parametrize("length", [0, 5, 1000, -30])
def test_a_pdf_that_is_cut_short_is_refused(signer, length):
    with pytest.raises(InvalidRequest, match="not a sound PDF"):
        signer.sign(contract()[:length])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"level": "LTV"}, "Use one of B-B, B-T, B-LT, B-LTA"),
        ({"level": "B-T"}, "needs a timestamp service"),
        ({"level": "B-LTA", "timestamp_url": "localhost/tsa"}, "needs a timestamp service"),
    ],
)
def test_a_level_that_cannot_be_met_is_refused_on_loading(options, reason):
    with pytest.raises(InvalidSettings, match=reason):
        signer_for(keys.issue(), **options)

"""Sealing parties' signatures, judged by programs that we did not write."""

import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pymupdf
import pytest

from engross.documents.signing import check_mark, sealer_for
from engross.documents.signing.soundness import check_new_signature
from engross.evidence.pdf import verify_pdf
from engross.schemas.errors import InvalidRequest, NotAllowed
from engross.schemas.signatures import MAX_NAME, MAX_POINTS, MAX_STROKES, Mark
from support import keys
from support.authority import running_authority
from support.other_programs import class_path, issued_by_first_release
from support.programs import installed
from support.sealing import DRAWN, PAPER, TYPED, sealed, setting, unsigned
from support.signing import signer_for, stock_verdicts
from support.updates import signed_with
from support.verapdf import violations

LEVELS = ["B-B", "B-T", "B-LT", "B-LTA"]
NAMES = [
    "Zoë O'Brien (née Nguyễn)",
    "क्षितिज त्रिपाठी",
    "শ্রীকান্ত",
    "கௌசல்யா",
    "ليلى عبد الرحمن",
    "שָׁלוֹם כהן",
    "Ёлкина",
]


@pytest.fixture(scope="module")
def signer():
    return signer_for(keys.issue())


@pytest.fixture(scope="module")
def issued(signer):
    return signer.sign(unsigned())


@pytest.fixture(scope="module")
def finished():
    """At each level, with two parties. The authority is gone before they are read."""
    with running_authority() as authority:
        files = {}
        for level, name in zip(LEVELS, NAMES[1:], strict=False):
            signer = signer_for(authority.issue(), level=level, timestamp_url=authority.timestamp_url)
            first = sealed(
                signer, signer.sign(unsigned()), mark=Mark(typed_name=name), name=name, photos=True
            )
            files[level] = sealed(signer, first, "student", DRAWN, rules=True)
            check_new_signature(first, files[level], signer.certificates[0])
        return files | {"0.1.0": sealed(signer, issued_by_first_release(), mark=PAPER)}


def stamp_of(pdf):
    with pymupdf.open(stream=pdf) as document:
        [widget] = (each for each in document[0].widgets() if each.field_name == "guardian")
        return document[0].get_text(clip=widget.rect), document[0].get_pixmap(clip=widget.rect, dpi=144)


@pytest.mark.parametrize("level", LEVELS)
def test_every_signature_of_the_finished_file_has_the_configured_level(finished, level):
    found = verify_pdf(finished[level], [keys.root().der])
    assert (found.ok, found.level) == (True, level)
    assert [(each.field, each.level, each.witnessed, each.trusted) for each in found.signers] == [
        ("school", level, False, True),
        ("guardian", level, True, True),
        ("student", level, True, True),
    ]
    assert stock_verdicts(finished[level]) == {"school": True, "guardian": True, "student": True}


def test_a_contract_of_the_first_release_can_be_completed(finished):
    found = verify_pdf(finished["0.1.0"], [keys.root().der])
    assert found.intact, found.failure.detail
    assert (found.signers[1].method, found.signers[1].level) == ("paper", "B-LTA")
    assert stock_verdicts(finished["0.1.0"])["guardian"]


def test_poppler_and_pdfbox_accept_every_signature(finished, tmp_path):
    for name, pdf in finished.items():
        (tmp_path / name).write_bytes(pdf)
        command = [installed("pdfsig", "poppler-utils"), "-nocert", tmp_path / name]
        parts = subprocess.run(command, capture_output=True, text=True).stdout.split("Signature #")[1:]
        valid = ["Signature is Valid." in each for each in parts if "Field Name: Timestamp" not in each]
        assert valid == [True] * (2 if name == "0.1.0" else 3)
    installed("javac", "default-jdk-headless")
    source = Path(__file__).parents[2] / "evidence" / "signers" / "CheckSignatures.java"
    command = ["java", "-cp", os.pathsep.join(class_path()), source, *finished]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert [line.split() for line in report.stdout.splitlines()] == [
        *[["school", "guardian", "student", "photos", "rules"]] * len(LEVELS),
        ["school", "guardian"],
    ], report.stderr


def test_the_file_stays_archival_and_accessible(finished):
    assert violations({"unsigned": unsigned(), **finished}) == {}


@pytest.mark.parametrize("level", LEVELS)
def test_a_returned_file_is_preserved_at_the_level_and_the_next_party_can_sign(level):
    with running_authority() as authority:
        signer = signer_for(authority.issue(), level=level, timestamp_url=authority.timestamp_url)
        returned = signed_with(signer.sign(unsigned()), setting("photos"), "guardian")
        preserved = signer.preserve(returned)
        whole = sealed(signer, preserved, "student")
    assert preserved.startswith(returned)
    assert (b"/DocTimeStamp" in preserved[len(returned) :]) == (level != "B-B")
    found = verify_pdf(whole, [keys.root().der])
    assert (found.ok, found.signers[-1].level) == (True, level)
    assert preserved[len(returned) :].count(b"%%EOF") <= 2
    assert whole[len(preserved) :].count(b"%%EOF") <= 5


def test_a_seal_needs_no_word_from_the_timestamp_service_of_an_earlier_day():
    with running_authority() as authority:
        issued = signer_for(authority.issue(), level="B-LTA", timestamp_url=authority.timestamp_url).sign(
            unsigned()
        )
    with running_authority() as authority:
        whole = sealed(
            signer_for(authority.issue(), level="B-LTA", timestamp_url=authority.timestamp_url), issued
        )
    assert verify_pdf(whole, [keys.root().der]).signers[1].level == "B-LTA"


def test_any_signer_can_seal(signer, issued):
    custom = SimpleNamespace(certificates=signer.certificates, sign_bytes=signer.sign_bytes)
    whole = sealed(sealer_for(custom), issued, photos=True)
    check_new_signature(issued, whole, custom.certificates[0])
    assert verify_pdf(whole, [keys.root().der]).signers[1].witnessed
    assert sealer_for(signer) is signer


def test_the_appearance_says_who_signed_when_and_before_whom(signer, issued):
    assert stamp_of(sealed(signer, issued, mark=Mark(typed_name="M. Valsan")))[0].splitlines() == [
        "M. Valsan",
        "Signed electronically by Meera Valsan",
        "Witnessed by Northfield School",
        "2027-01-04 09:30:15 UTC",
    ]
    assert (
        "Signed on paper by Meera Valsan\nRecorded by Northfield"
        in stamp_of(sealed(signer, issued, mark=PAPER))[0]
    )


@pytest.mark.parametrize("name", [*NAMES, "W" * MAX_NAME, "A) /ByteRange [0 1 2 3] >> \\ %%EOF endobj"])
def test_a_name_in_any_script_stays_text(signer, issued, name):
    whole = sealed(signer, issued, mark=Mark(typed_name=name), name=name)
    check_new_signature(issued, whole, signer.certificates[0])
    assert verify_pdf(whole, []).signers[1].attestation.name == name
    assert set(name.replace(" ", "")) <= set(stamp_of(whole)[0])


def test_a_name_that_no_font_has_is_refused_beforehand_and_its_owner_can_still_draw(signer, issued):
    with pytest.raises(InvalidRequest, match=r"U\+738B of the typed name.*draw the signature"):
        check_mark(Mark(typed_name="王芳"))
    whole = sealed(signer, issued, mark=DRAWN, name="王芳")
    assert verify_pdf(whole, []).signers[1].attestation.name == "王芳"


@pytest.mark.parametrize("scale", [1e-300, 0.001, 1, 400])
def test_strokes_are_drawn_upright_and_as_large_whatever_their_unit(signer, issued, scale):
    ell = Mark(strokes=[[(x * scale, y * scale) for x, y in [(5, 5), (5, 105), (205, 105)]]])
    _, picture = stamp_of(sealed(signer, issued, mark=ell))
    ink = (
        picture.pil_image()
        .convert("L")
        .crop((0, 0, picture.width, 70))
        .point(lambda grey: 255 * (grey < 128))
    )
    left, top, right, bottom = ink.getbbox()
    assert (right - left, bottom - top) == pytest.approx((126, 64), abs=3)
    assert (ink.getpixel((right - 5, bottom - 1)), ink.getpixel((right - 5, top + 1))) == (255, 0)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"typed_name": "A", "on_paper": True},
        *(
            {"typed_name": name}
            for name in ("", "  ", "...", "\u200d", "A\0", "A\u202eB", "\ud800", "A" * 201)
        ),
        *({"strokes": each} for each in ([], [[]], [[(1, 1)]], [[(1, 1, 1), (2, 2)]], [[(0, 0), (1e9, 0)]])),
        {"strokes": [[(0, 0), (float("nan"), 0)]]},
        {"strokes": [[(0, 0), (1, 1)]] * (MAX_STROKES + 1)},
        {"strokes": [[(0, 0), (1, 1)] * (MAX_POINTS // 4 + 1)] * 2},
    ],
)
def test_what_is_no_mark_is_refused(given):
    with pytest.raises(InvalidRequest):
        Mark.of(given)


def test_a_party_signs_once_after_the_school_and_ticks_only_their_own(signer, issued):
    for kind, pdf, field, choices in (
        (NotAllowed, unsigned(), "guardian", {}),
        (NotAllowed, issued, "school", {}),
        (NotAllowed, sealed(signer, issued), "guardian", {}),
        (InvalidRequest, issued, "nobody", {}),
        (InvalidRequest, issued, "photos", {}),
        (InvalidRequest, issued, "guardian", {"rules": True}),
        (InvalidRequest, b"%PDF-1.7", "guardian", {}),
    ):
        with pytest.raises(kind):
            sealed(signer, pdf, field, TYPED, **choices)

from datetime import UTC, datetime

import pymupdf
import pytest

from engross.evidence.pdf import verify_pdf
from support import keys
from support.signing import clock_moved, signer_for
from support.typesetting import paragraph, pdf_of, picture_of, poppler_text, signature


def unsigned(**design):
    return pdf_of([paragraph("Agreed."), signature("school"), signature("guardian")], **design)


def box_of(pdf):
    page = pymupdf.open(stream=pdf)[0]
    return next(widget.rect for widget in page.widgets() if widget.field_name == "school")


def stamp_lines(pdf):
    return pymupdf.open(stream=pdf)[0].get_text(clip=box_of(pdf)).strip().splitlines()


def test_the_stamp_shows_who_signed_and_the_very_time_that_the_signature_states():
    signed = signer_for(keys.issue("K&M (Stationers) \\ Söhne")).sign(unsigned())
    stated = verify_pdf(signed, []).signers[0].signed_at
    assert stamp_lines(signed) == [
        "Digitally signed by",
        "K&M (Stationers) \\ Söhne",
        f"{stated:%Y-%m-%d %H:%M:%S} UTC",
    ]


@pytest.mark.parametrize(
    ("zone", "start", "end"),
    [
        ("Asia/Kolkata", "2027-04-01 00:30", "UTC+05:30"),
        ("America/St_Johns", "2027-03-31 16:30", "UTC-02:30"),
    ],
)
def test_the_date_is_that_of_the_templates_time_zone(zone, start, end):
    instant = datetime(2027, 3, 31, 19, 0, 1, tzinfo=UTC)
    offset = instant - datetime.now(UTC)
    with clock_moved(offset):
        key = keys.issue(starts=offset - keys.DAY, ends=offset + keys.DAY)
        signed = signer_for(key).sign(unsigned(timezone=zone))
    assert stamp_lines(signed)[-1].startswith(start)
    assert stamp_lines(signed)[-1].endswith(end)
    assert f"{verify_pdf(signed, []).signers[0].signed_at.astimezone(UTC):%d %H:%M}" == "31 19:00"


@pytest.mark.parametrize("name", ["क्षितिज विद्यालय", "مدرسة النور", "Школа № 5"])
def test_a_name_in_another_script_is_drawn_as_text(name):
    assert name in poppler_text(signer_for(keys.issue(name)).sign(unsigned()))


def test_a_name_that_no_built_in_font_has_gives_way_to_the_fingerprint():
    signer = signer_for(keys.issue("髙橋学園"))
    kind, fingerprint = " ".join(stamp_lines(signer.sign(unsigned()))[1:-1]).split()
    assert kind == "certificate"
    assert f"sha256:{fingerprint}" in signer.identity


@pytest.mark.parametrize(
    "name", ["W" * 64, "The Governing Body of the Northfield International Senior School"]
)
def test_the_longest_name_is_shown_whole(name):
    shown = stamp_lines(signer_for(keys.issue(name)).sign(unsigned()))[1:-1]
    assert "".join(shown).replace(" ", "") == name.replace(" ", "")


def test_signing_inks_the_schools_box_and_nothing_else():
    pdf = unsigned()
    before, after = picture_of(pdf), picture_of(signer_for(keys.issue()).sign(pdf))
    assert before.samples != after.samples
    for picture in (before, after):
        picture.set_rect(box_of(pdf).irect, (0, 0, 0))
    assert before.samples == after.samples

from io import BytesIO

import pytest
from PIL import Image

from engross.documents import Pkcs12Signer, render
from engross.documents.authoring.pictures import of_pages
from engross.schemas.errors import InvalidRequest
from support import keys
from support.templates import SIGNED_BY_SCHOOL, make_template


def test_a_picture_shows_a_signature_and_adds_nothing_to_an_empty_field(tmp_path):
    pdf = render(make_template(f"Text{SIGNED_BY_SCHOOL}"), {})
    signed = Pkcs12Signer(keys.issue("School").pkcs12(tmp_path), password=keys.PASSWORD).sign(pdf)

    [empty], [stamped] = of_pages(pdf), of_pages(signed)

    colours = Image.open(BytesIO(empty)).convert("RGB").getcolors(1 << 24)
    assert not any(red - blue > 100 for _, (red, _, blue) in colours)
    assert stamped != empty


def test_what_is_no_pdf_is_refused():
    with pytest.raises(InvalidRequest, match="not a PDF"):
        of_pages(b"text")

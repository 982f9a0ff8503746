"""A template version, data and renderer build fix the bytes, on any machine. See golden.py."""

import json

import pytest
from golden import golden
from PIL import Image, ImageChops, ImageFilter

from engross.schemas.digests import digest_of

RENEW = "If the change is meant, run `python tests/golden/golden.py` and look at the pictures."


@pytest.fixture(scope="module")
def pdfs():
    return golden.documents()


def test_every_sample_has_the_pinned_bytes(pdfs):
    digests = {name: digest_of(pdf) for name, pdf in pdfs.items()}
    assert digests == json.loads(golden.DIGESTS.read_text()), RENEW


def test_every_page_looks_as_its_picture_does(pdfs):
    """Another MuPDF may smooth edges differently, which the blur forgives. A letter that moves is seen."""
    drawn = {file: page for name, pdf in pdfs.items() for file, page in golden.pictures_of(name, pdf).items()}
    assert drawn.keys() == {path.name for path in golden.PICTURES.iterdir()}, RENEW
    for file, page in drawn.items():
        difference = ImageChops.difference(page, Image.open(golden.PICTURES / file))
        assert difference.filter(ImageFilter.BoxBlur(1)).getextrema()[1] < 48, f"{file}: {RENEW}"

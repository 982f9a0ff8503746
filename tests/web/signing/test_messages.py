"""The page's catalogs."""

from pathlib import Path
from string import Formatter

import pytest
from babel.messages.pofile import read_po

from engross.parties import catalogs

FOLDER = Path(catalogs.__file__).resolve().parent


def placeholders(language):
    with (FOLDER / language / "page.po").open("rb") as file:
        messages = [each for each in read_po(file) if each.id and each.string]
    return {each.id: {name for _, name, *_ in Formatter().parse(each.string) if name} for each in messages}


@pytest.mark.parametrize("language", ["hi", "ar"])
def test_a_translation_has_every_message_with_the_same_placeholders(language):
    assert placeholders(language) == placeholders("en") != {}

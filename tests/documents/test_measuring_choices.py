"""Each check of a choice's box, on a PDF that is broken in that one way."""

from io import BytesIO

import pytest
from pypdf import PdfWriter
from pypdf.generic import read_object

from engross.documents import measure
from engross.schemas.errors import LayoutFault
from support import keys
from support.sealing import sealed, unsigned
from support.signing import signer_for


def changed(name, entries):
    writer = PdfWriter(clone_from=BytesIO(unsigned()))
    fields = {each["/T"]: each for each in writer.root_object["/AcroForm"]["/Fields"]}
    if entries is None:
        writer.pages[0]["/Annots"].remove(fields[name])
    else:
        fields[name].get_object().update(read_object(BytesIO(f"<<{entries}>>".encode()), writer))
    writer.write(file := BytesIO())
    return file.getvalue()


def test_sound_boxes_pass_before_and_after_they_are_ticked():
    signer = signer_for(keys.issue())
    for pdf in (changed("photos", ""), sealed(signer, signer.sign(unsigned()), photos=True)):
        assert measure(pdf).page_count == 1


@pytest.mark.parametrize(
    ("name", "entries", "fault"),
    [
        ("photos", None, 'the choice "photos": is not shown exactly once'),
        ("photos", "/Rect[900 9 910 19]", 'the choice "photos" is off the page'),
        ("photos", "/Rect[0 0 0 0]", 'the choice "photos" has no area'),
        ("photos", "/Rect[60 760 90 785]", 'the choice "photos" is on top of text'),
        ("photos", "/Rect[40 600 570 700]", 'the choice "photos" and the signature field "school" overlap'),
        ("photos", "/AP<</N<<>>>>", "cannot show both an empty box and a tick"),
        ("photos", "/V/Yes", "is ticked before its party has signed"),
        ("photos", "/AS/Yes", "is ticked before its party has signed"),
        ("guardian", "/Lock<<>>", 'is not locked by the signature of "guardian" alone'),
        ("student", "/Lock<</Action/Include/Fields[(rules)(photos)]>>", 'signature of "guardian" alone'),
    ],
)
def test_a_broken_box_is_found(name, entries, fault):
    with pytest.raises(LayoutFault) as caught:
        measure(changed(name, entries))
    assert fault in str(caught.value)

"""Appending to a signed contract whatever a stranger might, with or without a signature."""

import tempfile
from functools import cache
from io import BytesIO
from pathlib import Path

from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import signers
from pyhanko.sign.fields import SigFieldSpec, enumerate_sig_fields
from pyhanko.stamp import TextStampStyle

from support import keys

BLANK = (400, 8, 550, 28)
"""In the bottom margin of any page of the agreement."""
PAINT = b"1 0 0 rg -2000 -2000 4000 4000 re f"


class Update(IncrementalPdfFileWriter):
    """`change(update)` has the last word, after pyHanko has prepared the field that it signs."""

    def __init__(self, pdf, change, field_name):
        super().__init__(BytesIO(pdf))
        self._change, self._field_name = change, field_name
        self.update_root()  # pyHanko writes nothing unless something is marked.

    def _update_meta(self):
        if change := self._change:  # pyHanko comes here twice.
            self._change = None
            change(self)

    def parse(self, source):
        return generic.read_object(BytesIO(f"{source} ".encode()), generic.Reference(0, 0, self))

    def put(self, dictionary, entries):
        """Set entries that are spelt as in a PDF. `null` removes one."""
        for key, value in dict.items(self.parse(f"<<{entries}>>")):
            if isinstance(value, generic.NullObject):
                dictionary.pop(key, None)
            else:
                dictionary[key] = value
        self.update_container(dictionary)

    def add(self, source, content=None):
        """A new object, and the text of a reference to it."""
        value = self.parse(source)
        if content is not None:
            value = generic.StreamObject(value, encoded_data=content)
        reference = self.add_object(value)
        value.container_ref = reference.reference
        return f"{reference.idnum} 0 R"

    def replace(self, reference, source, content):
        stream = generic.StreamObject(self.parse(source), stream_data=content)
        self.objects[0, reference.idnum] = stream

    def drawing(self, content=PAINT, entries="/BBox[0 0 150 20]"):
        return self.add(f"<</Type/XObject/Subtype/Form{entries}>>", content)

    def draw(self, *drawing, **options):
        self.put(self.widget, f"/AP<</N {self.drawing(*drawing, **options)}>>")

    def page(self, index=0):
        return self.find_page_for_modification(index)[0].get_object()

    def annotate(self, reference, index=0):
        page = self.page(index)
        page["/Annots"] = generic.ArrayObject([*page.get("/Annots", []), self.parse(reference)])
        self.update_container(page)

    def reference_to(self, name):
        return next(enumerate_sig_fields(self, with_name=name))[2]

    def field(self, name):
        found = (reference := self.reference_to(name)).get_object()
        found.container_ref = reference.reference
        return found

    @property
    def widget(self):
        return self.field(self._field_name)

    @property
    def form(self):
        return self.root["/AcroForm"]

    @property
    def info(self):
        return self.trailer["/Info"]

    def rewrite_xmp(self, old, new):
        packet = self.root["/Metadata"].data.replace(old, new)
        self.replace(self.root.raw_get("/Metadata"), "<</Type/Metadata/Subtype/XML>>", packet)


@cache
def stranger():
    with tempfile.TemporaryDirectory() as folder:
        return signers.SimpleSigner.load_pkcs12(keys.self_signed("Stranger").pkcs12(Path(folder), None))


def signed_with(pdf, change=lambda update: None, field="extra", box=None, page=0):
    """A stranger signs `field`. Any but a party's is new, and invisible unless it has a `box`."""
    new = None if field in ("guardian", "student") else SigFieldSpec(field, on_page=page, box=box)
    description = signers.PdfSignatureMetadata(field_name=field)
    update = Update(pdf, change, field)
    style = TextStampStyle(stamp_text="Signed", border_width=1)
    signer = signers.PdfSigner(description, stranger(), stamp_style=style, new_field_spec=new)
    return signer.sign_pdf(update, bytes_reserved=4096).getvalue()


def certified_with(pdf, change=lambda update: None):
    """No signature: one more certificate among the validation data is the excuse for the update."""

    def with_certificate(update):
        certificate = update.add("<<>>", keys.self_signed("Anyone").der)
        held = update.root["/DSS"].get("/Certs", []) if "/DSS" in update.root else []
        earlier = " ".join(f"{each.idnum} 0 R" for each in held)
        update.put(update.root, f"/DSS<</Certs[{earlier} {certificate}]>>")
        change(update)

    update, out = Update(pdf, with_certificate, "guardian"), BytesIO()
    update.write(out)
    return out.getvalue()

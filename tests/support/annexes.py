"""PDFs as schools have them, to be annexed."""

import random
from io import BytesIO

import pymupdf
from PIL import Image

from support.templates import SIGNED_BY_SCHOOL, template_files

BODY = "Terms for {{ student }}." + SIGNED_BY_SCHOOL + '\n{% annex "annexes/handbook.pdf" %}\n'


def handbook(rule="Shoes are black.", pages=2, **saving):
    """Untagged, in a font that is not embedded."""
    with pymupdf.open() as document:
        for number in range(1, pages + 1):
            document.new_page().insert_text((72, 100), f"Handbook page {number}\n{rule}", fontsize=14)
        return document.tobytes(no_new_id=True, **saving)


def awkward():
    """A turned and cropped page, one with a form, a link and scripts, and a scan in colour."""
    with pymupdf.open() as document:
        turned = document.new_page(width=400, height=600)
        turned.insert_text((60, 100), "Turned timetable", color=(0.8, 0, 0), fontsize=20)
        turned.insert_text((60.4, 100), "Turned timetable", color=(0.8, 0, 0), fontsize=20)
        turned.set_cropbox(pymupdf.Rect(20, 30, 380, 500))
        turned.set_rotation(90)
        form, field = document.new_page(), pymupdf.Widget()
        field.field_type, field.field_name, field.field_value = (
            pymupdf.PDF_WIDGET_TYPE_TEXT,
            "house",
            "Tagore",
        )
        field.rect, field.script = pymupdf.Rect(72, 72, 272, 100), "app.alert(1)"
        form.add_widget(field)
        form.insert_link({"kind": pymupdf.LINK_URI, "from": field.rect, "uri": "https://school.example/"})
        form.insert_htmlbox(
            pymupdf.Rect(72, 200, 400, 300), "<p>שלום עולם</p><p>&lt;b&gt;office&lt;/b&gt;</p>"
        )
        noise = Image.frombytes("RGB", (90, 120), random.Random(1).randbytes(90 * 120 * 3))
        noise.resize((900, 1200), Image.Resampling.BICUBIC).save(scan := BytesIO(), "JPEG")
        document.new_page(width=300, height=400).insert_image((0, 0, 300, 400), stream=scan.getvalue())
        document.embfile_add("payload.exe", b"MZ")
        document.xref_set_key(document.pdf_catalog(), "OpenAction", "<</S/JavaScript/JS(app.alert(2))>>")
        return document.tobytes(no_new_id=True)


def annexing(pdf, body=BODY, **options):
    files = {"annexes/handbook.pdf": pdf, "samples/one.json": '{"student": "Ada"}'}
    schema = {"type": "object", "properties": {"student": {"type": "string"}}, "required": ["student"]}
    return template_files(body, files=files, schema=schema, **options)

"""Word files, written as Word writes them."""

from io import BytesIO
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image

_OFFICE = "http://schemas.openxmlformats.org"
_SPACES = (
    f'xmlns:w="{_OFFICE}/wordprocessingml/2006/main" xmlns:r="{_OFFICE}/officeDocument/2006/relationships" '
    f'xmlns:wp="{_OFFICE}/drawingml/2006/wordprocessingDrawing" xmlns:a="{_OFFICE}/drawingml/2006/main" '
    f'xmlns:pic="{_OFFICE}/drawingml/2006/picture"'
)
PICTURE = (
    '<w:r><w:drawing><wp:inline><wp:extent cx="1080000" cy="540000"/><wp:docPr id="1" descr="The crest"/>'
    '<a:graphic><a:graphicData><pic:pic><pic:blipFill><a:blip r:embed="crest"/></pic:blipFill></pic:pic>'
    "</a:graphicData></a:graphic></wp:inline></w:drawing></w:r>"
)
BULLETS = 3
"""Lists 1 and 2 are numbered."""


def run(text, *properties):
    marks = "".join(f"<w:{name}/>" for name in properties)
    return f'<w:r><w:rPr>{marks}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def _style(name):
    return f'<w:pStyle w:val="{name}"/>'


def paragraph(*runs, style=None, item=None, align=None):
    """`item` is the list's number and the level. Text that is no XML becomes a plain run."""
    properties = [
        style and _style(style),
        item and f'<w:numPr><w:ilvl w:val="{item[1]}"/><w:numId w:val="{item[0]}"/></w:numPr>',
        align and f'<w:jc w:val="{align}"/>',
    ]
    inner = "".join(each if each.startswith("<w:") else run(each) for each in runs)
    return f"<w:p><w:pPr>{''.join(filter(None, properties))}</w:pPr>{inner}</w:p>"


def table(*rows):
    def cell(text):
        return text if text.startswith("<w:tc>") else f"<w:tc>{paragraph(text)}</w:tc>"

    return "<w:tbl>" + "".join(f"<w:tr>{''.join(map(cell, row))}</w:tr>" for row in rows) + "</w:tbl>"


def png(colour="navy"):
    file = BytesIO()
    Image.new("RGB", (60, 30), colour).save(file, "PNG")
    return file.getvalue()


def word_file(*blocks, section="", **parts):
    """`parts` are further files under word/, such as footer1, each as its root's name and content."""
    headings = (
        f'<w:style w:type="paragraph" w:styleId="H{n}"><w:name w:val="heading {n}"/></w:style>'
        for n in (1, 2)
    )
    list_styles = (
        f'<w:style w:type="paragraph" w:styleId="{key}"><w:name w:val="{name}"/></w:style>'
        for key, name in (("decimal", "List Number"), ("bullet", "List Bullet 2"))
    )
    lists = (
        f'<w:abstractNum w:abstractNumId="{number}">'
        + "".join(
            f'<w:lvl w:ilvl="{level}"><w:numFmt w:val="{form}"/>{"" if level else _style(form)}</w:lvl>'
            for level in range(3)
        )
        + f'</w:abstractNum><w:num w:numId="{number}"><w:abstractNumId w:val="{number}"/></w:num>'
        for number, form in ((1, "decimal"), (2, "decimal"), (BULLETS, "bullet"))
    )
    letter = (
        f'<w:sectPr>{section}<w:pgSz w:w="12240" w:h="15840"/>'
        '<w:pgMar w:top="1440" w:right="1134" w:bottom="1440" w:left="1134"/></w:sectPr>'
    )
    language = (
        '<w:docDefaults><w:rPrDefault><w:rPr><w:lang w:val="en-IN"/></w:rPr></w:rPrDefault></w:docDefaults>'
    )
    parts = {
        "document": ("document", f"<w:body>{''.join(blocks)}{letter}</w:body>"),
        "styles": ("styles", language + "".join(headings) + "".join(list_styles)),
        "numbering": ("numbering", "".join(lists)),
        **parts,
    }
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, (root, inner) in parts.items():
            archive.writestr(f"word/{name}.xml", f"<w:{root} {_SPACES}>{inner}</w:{root}>")
        archive.writestr("word/media/crest.png", png())
        archive.writestr(
            "word/_rels/document.xml.rels",
            f'<Relationships xmlns="{_OFFICE}/package/2006/relationships"><Relationship Id="crest" '
            f'Type="{_OFFICE}/officeDocument/2006/relationships/image" Target="media/crest.png"/>'
            + "".join(f'<Relationship Id="{name}" Type="part" Target="{name}.xml"/>' for name in parts)
            + "</Relationships>",
        )
    return file.getvalue()

"""The whole file, with what makes it archival and accessible. It holds no date."""

from functools import cache
from html import escape

from engross.documents.assets import srgb_profile
from engross.documents.layout.annexes import sheet_on
from engross.documents.layout.pages import Layout
from engross.documents.pdf import watermark as watermarks
from engross.documents.pdf.annexes import AnnexWriter
from engross.documents.pdf.file import File, deflated, references, text_string
from engross.documents.pdf.navigation import Navigation
from engross.documents.pdf.page import PageWriter
from engross.documents.pdf.resources import Resources
from engross.documents.pdf.structure import Structure
from engross.documents.text.lines import Line
from engross.documents.tree import Design

_PRODUCER = "engross (ReportLab)"
_LONGEST_TITLE = 500

# PDF/A-2 predates PDF/UA, so the file has to describe the pdfuaid schema itself.
_METADATA = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:pdf="http://ns.adobe.com/pdf/1.3/" xmlns:pdfaid="http://www.aiim.org/pdfa/ns/id/"
 xmlns:pdfuaid="http://www.aiim.org/pdfua/ns/id/">
<dc:title><rdf:Alt><rdf:li xml:lang="x-default">{title}</rdf:li></rdf:Alt></dc:title>
<pdf:Producer>{producer}</pdf:Producer>
<pdfaid:part>2</pdfaid:part><pdfaid:conformance>A</pdfaid:conformance><pdfuaid:part>1</pdfuaid:part>
</rdf:Description>
<rdf:Description rdf:about="" xmlns:pdfaExtension="http://www.aiim.org/pdfa/ns/extension/"
 xmlns:pdfaSchema="http://www.aiim.org/pdfa/ns/schema#"
 xmlns:pdfaProperty="http://www.aiim.org/pdfa/ns/property#">
<pdfaExtension:schemas><rdf:Bag><rdf:li rdf:parseType="Resource">
<pdfaSchema:schema>PDF/UA identification</pdfaSchema:schema>
<pdfaSchema:namespaceURI>http://www.aiim.org/pdfua/ns/id/</pdfaSchema:namespaceURI>
<pdfaSchema:prefix>pdfuaid</pdfaSchema:prefix>
<pdfaSchema:property><rdf:Seq><rdf:li rdf:parseType="Resource">
<pdfaProperty:name>part</pdfaProperty:name><pdfaProperty:valueType>Integer</pdfaProperty:valueType>
<pdfaProperty:category>internal</pdfaProperty:category>
<pdfaProperty:description>The part of ISO 14289 that the file follows</pdfaProperty:description>
</rdf:li></rdf:Seq></pdfaSchema:property>
</rdf:li></rdf:Bag></pdfaExtension:schemas>
</rdf:Description>
</rdf:RDF></x:xmpmeta>
<?xpacket end="w"?>"""


def write_pdf(layout: Layout, design: Design, title: str, watermark: Line | None) -> bytes:
    file = File()
    resources, structure, page_tree = Resources(file), Structure(file), file.reserve()
    navigation = Navigation(file)
    sizes = {page.size for page in layout.pages}
    overlays = {size: watermarks.watermark_operators(watermark, size) if watermark else "" for size in sizes}
    pages, fields = [], []
    annexes = AnnexWriter(file, structure, design, watermark)
    for page in layout.pages:
        if sheet := sheet_on(page.body):
            pages.append(annexes.write(sheet, page_tree))
            continue
        writer = PageWriter(file, resources, structure, navigation, design)
        writer.write(page, page_tree, overlays[page.size])
        pages.append(writer.number)
        fields += writer.fields
    annexes.finish()
    file.put(page_tree, f"<</Type/Pages/Count {len(pages)}/Kids{references(pages)}>>")
    resources.write(watermarks.RESOURCES if watermark else "")

    title = _one_line(title)
    metadata = _METADATA.format(title=escape(title, quote=False), producer=_PRODUCER).encode()
    profile = file.add_stream("/N 3/Filter/FlateDecode", _deflated_profile())
    # An object of its own: PDFBox makes it one when it signs, and other validators count that as a change.
    intent = file.add(
        f"<</Type/OutputIntent/S/GTS_PDFA1/OutputConditionIdentifier(sRGB)/DestOutputProfile {profile} 0 R>>"
    )
    form = f"/AcroForm {file.add(f'<</Fields{references(fields)}>>')} 0 R" if fields else ""
    catalog = file.add(
        f"<</Type/Catalog/Pages {page_tree} 0 R{form}{navigation.write()}/Lang{text_string(design.language)}"
        f"/StructTreeRoot {structure.write(layout.structure)} 0 R/MarkInfo<</Marked true>>"
        f"/Metadata {file.add_stream('/Type/Metadata/Subtype/XML', metadata)} 0 R"
        f"/ViewerPreferences<</DisplayDocTitle true>>/OutputIntents[{intent} 0 R]>>"
    )
    info = file.add(f"<</Title{text_string(title)}/Producer{text_string(_PRODUCER)}>>")
    return file.to_bytes(catalog, info)


def _one_line(title: str) -> str:
    """Without the control characters that XML forbids."""
    words = "".join([c if c >= " " and c not in "\x7f\ufffe\uffff" else " " for c in title]).split()
    return " ".join(words)[:_LONGEST_TITLE] or "Untitled"


@cache
def _deflated_profile() -> bytes:
    return deflated(srgb_profile())

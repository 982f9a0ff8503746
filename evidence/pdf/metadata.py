"""What a reader shows about a document. A signing program may name itself and the time, and no more."""

from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from engross.evidence.pdf.values import Comparison, Refused

_INFO_ENTRIES = {"/Producer", "/ModDate"}
_STREAM_ENTRIES = {"/Length", "/Filter"}
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_XMP_PROPERTIES = {
    "{adobe:ns:meta/}xmptk",
    "{http://ns.adobe.com/pdf/1.3/}Producer",
    "{http://ns.adobe.com/xap/1.0/}ModifyDate",
    "{http://ns.adobe.com/xap/1.0/}MetadataDate",
    "{http://ns.adobe.com/xap/1.0/mm/}DocumentID",
    "{http://ns.adobe.com/xap/1.0/mm/}InstanceID",
}


def check_info(comparison: Comparison, old: Any, new: Any) -> None:
    if changed := comparison.changed_entries(old, new) - _INFO_ENTRIES:
        raise Refused(f"{min(changed)} of the document's properties was changed")


def check_xmp(comparison: Comparison, old: Any, new: Any) -> None:
    if comparison.same(old, new):
        return
    if (
        old is None
        or new is None
        or comparison.changed_entries(old, new) - _STREAM_ENTRIES
        or _properties(old.data) != _properties(new.data)
    ):
        raise Refused("the title or another of the document's properties was changed")


def _properties(packet: bytes) -> list[tuple[str, ...]]:
    return sorted(_statements(ElementTree.fromstring(packet), ()))


def _statements(element: ElementTree.Element, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Each value after its path. RDF may write a value as an attribute or as an element, and group freely."""
    if element.tag in _XMP_PROPERTIES and not len(element):
        return
    if element.tag != _RDF + "Description":
        path = (*path, element.tag + element.get(_LANGUAGE, ""))
    for name, value in element.items():
        if name == _RDF + "resource":
            yield (*path, value)
        elif name not in _XMP_PROPERTIES and name not in (_LANGUAGE, _RDF + "about", _RDF + "parseType"):
            yield (*path, name, value)
    for text in (element.text, *(child.tail for child in element)):
        if text and text.strip():
            yield (*path, text.strip())
    if element.get(_LANGUAGE):
        yield path  # An empty title in the reader's language would hide the real one.
    for child in element:
        yield from _statements(child, path)

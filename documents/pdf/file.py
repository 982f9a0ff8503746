"""The file's objects, and all that engross takes from ReportLab's internals.

ReportLab writes the file: header, objects, cross-reference table and trailer. It is handed each object
already spelt out, because building a large table's tags from its dictionary classes takes several
times as long as all the rest of a render.
"""

import hashlib

import deflate
from reportlab.pdfbase import pdfdoc

_LONGEST_TEXT = 8_000
"""In characters. PDF/A limits a string to 32,767 bytes."""


class File:
    """Objects by number. A number can be reserved before its object is known."""

    def __init__(self) -> None:
        # Numbers start at 1, and ReportLab takes that one for itself.
        self._objects: list[bytes] = [b"", b""]

    def reserve(self) -> int:
        self._objects.append(b"")
        return len(self._objects) - 1

    def put(self, number: int, source: str) -> None:
        self._objects[number] = source.encode()

    def add(self, source: str) -> int:
        self._objects.append(source.encode())
        return len(self._objects) - 1

    def add_stream(self, entries: str, content: bytes) -> int:
        """`content` is stored as it is, so `entries` names any filter."""
        head = f"<<{entries}/Length {len(content)}>>\nstream\n".encode()
        self._objects.append(b"".join((head, content, b"\nendstream")))
        return len(self._objects) - 1

    def add_deflated(self, entries: str, content: bytes) -> int:
        return self.add_stream(f"{entries}/Filter/FlateDecode", deflated(content))

    def to_bytes(self, catalog: int, info: int) -> bytes:
        document = pdfdoc.PDFDocument(invariant=1, pdfVersion=(1, 7))
        numbers = range(2, len(self._objects))
        # What `PDFDocument.Reference` does for one object, with its number for its name.
        document.numberToId.update(zip(numbers, numbers, strict=True))
        document.idToObject.update(zip(numbers, self._objects[2:], strict=True))
        document.idToObjectNumberAndVersion.update({number: (number, 0) for number in numbers})
        document.Catalog, document.info = pdfdoc.PDFObjectReference(catalog), pdfdoc.PDFObjectReference(info)
        identifier = hashlib.sha256(b"".join(self._objects)).hexdigest()[:32]
        document._ID = f"[<{identifier}><{identifier}>]".encode()
        return bytes(document.format())


def deflated(content: bytes) -> bytes:
    """By a pinned library: the system's zlib gives different bytes on different machines."""
    return bytes(deflate.zlib_compress(content, 1))


def utf16(text: str) -> str:
    return text.encode("utf-16-be").hex()


def text_string(text: str) -> str:
    """In hexadecimal, so that no text needs escaping."""
    text = text[:_LONGEST_TEXT]
    return f"<{text.encode().hex()}>" if text.isascii() else f"<feff{utf16(text)}>"


def references(numbers: list[int]) -> str:
    return "[" + " ".join([f"{number} 0 R" for number in numbers]) + "]"

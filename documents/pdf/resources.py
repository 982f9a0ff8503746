"""The fonts and images that a document's pages share."""

from engross.documents.layout.images import Bitmap
from engross.documents.pdf.file import File
from engross.documents.pdf.fonts import EmbeddedFont
from engross.documents.text.fonts import Font


class _Fonts(dict[Font, EmbeddedFont]):
    def __missing__(self, font: Font) -> EmbeddedFont:
        self[font] = EmbeddedFont(font, f"/F{len(self)}")
        return self[font]


class Resources:
    def __init__(self, file: File) -> None:
        self._file = file
        self.number = file.reserve()
        self.fonts = _Fonts()
        self._images: dict[Bitmap, str] = {}

    def image(self, bitmap: Bitmap) -> str:
        return self._images.setdefault(bitmap, f"/I{len(self._images)}")

    def write(self, other_entries: str) -> None:
        fonts = "".join(f"{font.resource_name} {font.write(self._file)} 0 R" for font in self.fonts.values())
        images = "".join(f"{name} {self._write_image(bitmap)} 0 R" for bitmap, name in self._images.items())
        self._file.put(self.number, f"<</Font<<{fonts}>>/XObject<<{images}>>{other_entries}>>")

    def _write_image(self, bitmap: Bitmap) -> int:
        entries = (
            f"/Type/XObject/Subtype/Image/Width {bitmap.width}/Height {bitmap.height}/BitsPerComponent 8"
        )
        if bitmap.opacity:
            mask = self._file.add_stream(
                f"{entries}/ColorSpace/DeviceGray/Filter/FlateDecode", bitmap.opacity
            )
            entries += f"/SMask {mask} 0 R"
        encoding = "DCTDecode" if bitmap.is_jpeg else "FlateDecode"
        return self._file.add_stream(f"{entries}/ColorSpace/DeviceRGB/Filter/{encoding}", bitmap.colours)

"""Logos and photographs, as people save them, turned upright and into sRGB."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO

import deflate
from PIL import Image, ImageCms, ImageOps

from engross.documents.assets import srgb_profile
from engross.documents.layout.svg import UnusableImage, rasterize
from engross.schemas.errors import InvalidTemplate

MAX_IMAGE_PIXELS = 50_000_000

_LONGEST_SIDE = 3_000
"""Larger images are scaled down to this many pixels: 300 to the inch on a full A4 page."""
_POINTS_PER_PIXEL = 0.75


@dataclass(frozen=True, slots=True, eq=False)
class Bitmap:
    width: int
    height: int
    natural_width: float
    """In points."""
    is_jpeg: bool
    colours: bytes
    """A JPEG file, or deflated RGB."""
    opacity: bytes | None
    """Deflated, one byte for each pixel."""


def load_image(path: str, content: bytes) -> Bitmap:
    try:
        return _bitmap(content)
    except UnusableImage as fault:
        raise InvalidTemplate("An image cannot be used.", [(path, str(fault))]) from None


def check_image(path: str, content: bytes) -> None:
    """Refuse an image that cannot be drawn."""
    load_image(path, content)


@lru_cache(maxsize=16)
def _bitmap(content: bytes) -> Bitmap:
    is_jpeg, is_png = content.startswith(b"\xff\xd8"), content.startswith(b"\x89PNG")
    svg_width = None
    if not (is_jpeg or is_png):
        content, svg_width = rasterize(content)
    image = _decode(content)
    natural_width = (svg_width or image.width) * _POINTS_PER_PIXEL
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))

    opacity = None
    if image.mode == "RGBA" and image.getchannel("A").getextrema() != (255, 255):
        opacity = bytes(deflate.zlib_compress(image.getchannel("A").tobytes()))
    if is_jpeg:
        # Saved afresh, which also leaves the camera's metadata behind.
        file = BytesIO()
        image.info.clear()
        image.save(file, "JPEG", quality=92, subsampling=0)
        colours = file.getvalue()
    else:
        colours = bytes(deflate.zlib_compress(image.convert("RGB").tobytes()))
    return Bitmap(image.width, image.height, natural_width, is_jpeg, colours, opacity)


def _decode(content: bytes) -> Image.Image:
    try:
        image = Image.open(BytesIO(content), formats=["PNG", "JPEG"])
        if image.width * image.height > MAX_IMAGE_PIXELS:
            raise Image.DecompressionBombError
        image.draft(None, (_LONGEST_SIDE, _LONGEST_SIDE))
        image.load()
        return _in_srgb(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError, MemoryError:
        raise UnusableImage(f"it is too large; scale it to well under {MAX_IMAGE_PIXELS:,} pixels") from None
    except Exception:  # Pillow raises whatever its parsing runs into.
        raise UnusableImage("it is damaged; save it again as PNG, JPEG or SVG") from None


def _in_srgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow would clip 16-bit grey, not scale it.
        image = image.point(lambda value: value / 257).convert("L")
    mode = "RGBA" if image.has_transparency_data else "RGB"
    # A profile that is broken, or is for another colour space, is ignored, as browsers ignore it.
    with suppress(KeyError, OSError, ImageCms.PyCMSError):
        source = ImageCms.ImageCmsProfile(BytesIO(image.info["icc_profile"] or b""))
        space = source.profile.xcolor_space.strip()
        if space == ("CMYK" if image.mode == "CMYK" else "RGB"):
            image = image if space == "CMYK" else image.convert(mode)
            return ImageCms.profileToProfile(image, source, BytesIO(srgb_profile()), outputMode=mode) or image
    return image.convert(mode)

"""Documents other than the agreement, for documents.py and peers.py."""

import json
import sys
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from samples import AGREEMENT

from engross.documents.content import builtin_folder, read_folder

DEBIAN_CJK_FONT = Path("/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc")
SIGNATURE = b'\n{% signature "school" %}The school{% endsignature %}\n'


class Kind(NamedTuple):
    name: str
    files: dict[str, bytes]
    data: Callable[[], dict]
    """Other data at every call."""
    is_latin: bool = True


def kinds(samples, cjk_font=DEBIAN_CJK_FONT):
    enrolment, invoice = (read_folder(builtin_folder(name)) for name in ("enrolment", "invoice"))
    yield Kind("enrolment", enrolment, partial(samples.enrolment, _standard(enrolment)))
    for rows in (3, 300):
        yield Kind(f"invoice, {rows} items", invoice, partial(samples.invoice, _standard(invoice), rows))
    for name, language in (("English", "en"), ("Hindi", "hi"), ("Arabic", "ar")):
        data = partial(samples.prose, language, 50)
        yield Kind(f"{name}, 5,000 words", _prose(language), data, is_latin=language == "en")
    if cjk_font.exists():
        font = cjk_font.read_bytes()
        files = _prose("ja", '[fonts]\nfallback = ["fonts/cjk.otf"]') | {"fonts/cjk.otf": font}
        name = f"Japanese, 5,000 words, {len(font) >> 20} MB font"
        yield Kind(name, files, partial(samples.prose, "ja", 50), is_latin=False)
    else:
        print("Japanese is left out: install fonts-noto-cjk, or give --cjk-font.", file=sys.stderr)
    yield Kind("a logo and a 12-megapixel photo", _with_images(), partial(samples.agreement, 11))


def _standard(files):
    return json.loads(files["samples/standard.json"])


def _prose(language, settings=""):
    return {
        "template.toml": f'name = "prose"\ntitle = "Prose"\nlanguage = "{language}"\n{settings}'.encode(),
        "schema.json": b'{"type": "object", "properties": {"paragraphs": {"type": "array"}}}',
        "body.md": b"{% for paragraph in paragraphs %}\n{{ paragraph }}\n\n{% endfor %}\n" + SIGNATURE,
    }


def _with_images():
    fractal = Image.effect_mandelbrot((4000, 3000), (-2, -1.1, 1, 1.1), 30)
    photo = Image.merge("RGB", [fractal, Image.effect_noise(fractal.size, 8), fractal])
    logo = photo.resize((800, 600))
    logo.putalpha(Image.radial_gradient("L").resize(logo.size))
    files = read_folder(AGREEMENT)
    return files | {
        "images/photo.jpg": _saved(photo, "JPEG"),
        "images/logo.png": _saved(logo, "PNG"),
        "body.md": b"![Logo](images/logo.png)\n\n![Campus](images/photo.jpg)\n\n" + files["body.md"],
    }


def _saved(image, kind):
    file = BytesIO()
    image.save(file, kind)
    return file.getvalue()

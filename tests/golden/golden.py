"""The documents whose bytes are pinned. After a deliberate change, renew the digests and the pictures with

    python tests/golden/golden.py

and look at the pictures that changed before you commit them.
"""

import json
from io import BytesIO
from pathlib import Path

import pymupdf
from PIL import Image

from engross.documents import Template, render
from engross.documents.content import builtin_folder, builtin_names
from engross.schemas.digests import digest_of

FOLDER = Path(__file__).parent
EXAMPLES = sorted(FOLDER.parents[1].glob("docs/examples/*/"))
DIGESTS, PICTURES = FOLDER / "digests.json", FOLDER / "pages"


def documents():
    """The PDF of each sample of the built-in templates, this folder's and the manual's, by name."""
    folders = [*map(builtin_folder, builtin_names()), *sorted(FOLDER.glob("templates/*")), *EXAMPLES]
    return {
        f"{template.name}-{name}": render(template, sample)
        for template in map(Template.load, folders)
        for name, sample in template.samples.items()
    }


def pictures_of(name, pdf):
    """Each page by its picture's file name, in 16 greys to keep the files small."""
    with pymupdf.open(stream=pdf) as document:
        drawn = [
            page.get_pixmap(dpi=72, colorspace=pymupdf.csGRAY, annots=False).tobytes() for page in document
        ]
    return {
        f"{name}-{number}.png": Image.open(BytesIO(png)).point(lambda grey: grey // 17 * 17)
        for number, png in enumerate(drawn, 1)
    }


def renew():
    pdfs = documents()
    DIGESTS.write_text(json.dumps({name: digest_of(pdf) for name, pdf in pdfs.items()}, indent=2) + "\n")
    for old in PICTURES.glob("*.png"):
        old.unlink()
    for name, pdf in pdfs.items():
        for file, picture in pictures_of(name, pdf).items():
            picture.save(PICTURES / file, optimize=True)


if __name__ == "__main__":
    renew()

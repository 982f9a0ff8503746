"""PDFBox and iText, and a contract as release 0.1.0 issued it."""

import tarfile
import zipfile
from pathlib import Path

from support import programs

JARS = {
    "libpdfbox2-java": ["pdfbox2", "fontbox2", "commons-logging"],
    "libitext5-java": ["itext5"],
    "libbcpkix-java": ["bcpkix", "bcprov", "bcutil"],
}


def class_path():
    for package, names in JARS.items():
        for name in names:
            if not (jar := Path(f"/usr/share/java/{name}.jar")).exists():
                programs.missing(f"{jar} is missing: apt-get install {package}")
            yield str(jar)


def issued_by_first_release():
    with (
        tarfile.open(Path(__file__).parents[1] / "releases" / "0.1.0" / "sqlite-folder.tar.xz") as store,
        zipfile.ZipFile(store.extractfile("./evidence.zip")) as bundle,
    ):
        return bundle.read("contract.pdf")

"""WeasyPrint, with its stylesheet parsed and its fonts and images loaded once. It writes PDF/A-2a."""

from contextlib import contextmanager

import weasyprint
from weasyprint.text.fonts import FontConfiguration

from engines import markup


@contextmanager
def engine(design, folder):
    fonts, images = FontConfiguration(), {}
    css = weasyprint.CSS(string=markup.stylesheet(design, folder), font_config=fonts)

    def render(document):
        html = f"<html lang={design.language}>{markup.body(document)}"
        return weasyprint.HTML(string=html, base_url=f"{folder}/").write_pdf(
            stylesheets=[css], font_config=fonts, cache=images, pdf_variant="pdf/a-2a"
        )

    yield render

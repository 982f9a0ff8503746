"""The library: templates, rendering, measuring and signing, without Temporal or a database.

Names load on first use, so that a service which only starts workflows never loads a PDF library.
"""

from typing import TYPE_CHECKING

from engross.documents.lazy import loader

if TYPE_CHECKING:
    from engross.documents.build import renderer_build
    from engross.documents.measuring import Measurement, measure
    from engross.documents.rendering import render
    from engross.documents.signing import Pkcs12Signer
    from engross.documents.template import Template

__all__ = ["Measurement", "Pkcs12Signer", "Template", "measure", "render", "renderer_build"]

__getattr__ = loader(
    __name__,
    Measurement="measuring",
    Pkcs12Signer="signing",
    Template="template",
    measure="measuring",
    render="rendering",
    renderer_build="build",
)

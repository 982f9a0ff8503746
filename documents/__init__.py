"""The library: templates, rendering, measuring and signing, without Temporal or a database.

Names load on first use, so that a service which only starts workflows never loads a PDF library.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engross.documents.build import renderer_build
    from engross.documents.measuring import Measurement, measure
    from engross.documents.rendering import render
    from engross.documents.signing import Pkcs12Signer
    from engross.documents.template import Template
else:
    import lazy_loader

    __getattr__, __dir__, _ = lazy_loader.attach(
        __name__,
        submod_attrs={
            "build": ["renderer_build"],
            "measuring": ["Measurement", "measure"],
            "rendering": ["render"],
            "signing": ["Pkcs12Signer"],
            "template": ["Template"],
        },
    )

__all__ = ["Measurement", "Pkcs12Signer", "Template", "measure", "render", "renderer_build"]

"""The library: templates, rendering, measuring and signing, without Temporal or a database.

Names load on first use, so that a service which only starts workflows never loads a PDF library.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engross.documents.build import renderer_build
    from engross.documents.measuring import Measurement, measure
    from engross.documents.rendering import render
    from engross.documents.signing import Pkcs12Signer
    from engross.documents.template import Template

__all__ = ["Measurement", "Pkcs12Signer", "Template", "measure", "render", "renderer_build"]

_MODULES = {
    "Measurement": "measuring",
    "Pkcs12Signer": "signing",
    "Template": "template",
    "measure": "measuring",
    "render": "rendering",
    "renderer_build": "build",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

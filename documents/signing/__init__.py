"""PAdES signatures in the field `school`, with a key from a file or a hardware token.

Names load on first use, so that checking a certificate loads neither pyHanko nor the fonts.
"""

from typing import TYPE_CHECKING

from engross.documents.lazy import loader

if TYPE_CHECKING:
    from engross.documents.signing.development import create_development_key
    from engross.documents.signing.signer import PadesSigner, Pkcs12Signer, open_signer

__all__ = ["PadesSigner", "Pkcs12Signer", "create_development_key", "open_signer"]

__getattr__ = loader(
    __name__,
    PadesSigner="signer",
    Pkcs12Signer="signer",
    create_development_key="development",
    open_signer="signer",
)

"""PAdES signatures by the school, for itself or as a witness, with a key from a file or a hardware token.

Names load on first use, so that checking a certificate loads neither pyHanko nor the fonts.
"""

from typing import TYPE_CHECKING

from engross.documents.lazy import loader

if TYPE_CHECKING:
    from engross.documents.signing.development import create_development_key
    from engross.documents.signing.signer import PadesSigner, Pkcs12Signer, open_signer, sealer_for
    from engross.documents.signing.witnessing import check_mark

__all__ = ["PadesSigner", "Pkcs12Signer", "check_mark", "create_development_key", "open_signer", "sealer_for"]

__getattr__ = loader(
    __name__,
    PadesSigner="signer",
    Pkcs12Signer="signer",
    check_mark="witnessing",
    create_development_key="development",
    open_signer="signer",
    sealer_for="signer",
)

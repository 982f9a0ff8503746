"""PAdES signatures by the school, for itself or as a witness, with a key from a file or a hardware token.

Names load on first use, so that checking a certificate loads neither pyHanko nor the fonts.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engross.documents.signing.development import create_development_key
    from engross.documents.signing.signer import PadesSigner, Pkcs12Signer, open_signer, sealer_for
    from engross.documents.signing.witnessing import check_mark
else:
    import lazy_loader

    __getattr__, __dir__, _ = lazy_loader.attach(
        __name__,
        submod_attrs={
            "development": ["create_development_key"],
            "signer": ["PadesSigner", "Pkcs12Signer", "open_signer", "sealer_for"],
            "witnessing": ["check_mark"],
        },
    )

__all__ = ["PadesSigner", "Pkcs12Signer", "check_mark", "create_development_key", "open_signer", "sealer_for"]

"""PAdES signatures in the field `school`, with a key from a file or a hardware token."""

from engross.documents.signing.development import create_development_key
from engross.documents.signing.signer import PadesSigner, Pkcs12Signer, open_signer

__all__ = ["PadesSigner", "Pkcs12Signer", "create_development_key", "open_signer"]

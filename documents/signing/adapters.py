"""Where pyHanko's signing classes are bent: to stay within PDF/A, and to repeat no work."""

import secrets
from datetime import datetime
from typing import Any

from asn1crypto import cms
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import signers
from pyhanko.sign.signers.constants import ESIC_EXTENSION_1
from pyhanko.sign.timestamps import TimeStamper
from pyhanko.stamp import NoOpStampStyle
from pyhanko_certvalidator.registry import SimpleCertificateStore

from engross.documents.signing.certificates import as_asn1
from engross.documents.signing.credential import Credential


class LoadedKey(signers.Signer):
    """For one thread, SHA-256 and PAdES. pyHanko's own signer parses the key again for every document.

    asn1crypto encodes a value that was built from parts again whenever it touches anything around it,
    but leaves a loaded value as it is. So the parts are handed on as loaded from their bytes.
    """

    def __init__(self, credential: Credential) -> None:
        leaf, *issuers = map(as_asn1, credential.chain)
        super().__init__(signing_cert=leaf, cert_registry=SimpleCertificateStore.from_certs(issuers))
        self._sign = credential.sign
        self._stand_in = secrets.token_bytes(32)
        self._attributes = b""

    async def async_sign_raw(self, data: bytes, digest_algorithm: str, dry_run: bool = False) -> bytes:
        return self._sign(data)

    async def signed_attrs(self, data_digest: bytes, *args: Any, **kwargs: Any) -> cms.CMSAttributes:
        """PAdES keeps the time in the PDF, so these differ between documents in the digest alone."""
        if not self._attributes:
            self._attributes = (await super().signed_attrs(self._stand_in, *args, **kwargs)).dump()
        return cms.CMSAttributes.load(self._attributes.replace(self._stand_in, data_digest))

    def signer_info(self, *args: Any, **kwargs: Any) -> cms.SignerInfo:
        return cms.SignerInfo.load(super().signer_info(*args, **kwargs).dump())


class ArchivalSigner(signers.PdfSigner):
    def __init__(
        self,
        metadata: signers.PdfSignatureMetadata,
        key: LoadedKey,
        timestamps: TimeStamper | None,
        moment: datetime,
    ) -> None:
        super().__init__(metadata, key, timestamper=timestamps, stamp_style=NoOpStampStyle())
        self._moment = moment

    def init_signing_session(self, pdf_out: Any, existing_fields_only: bool = False) -> Any:
        """The signature states the very time that was checked and stamped."""
        session = super().init_signing_session(pdf_out, existing_fields_only)
        session.system_time = self._moment
        return session

    def register_extensions(self, pdf_out: Any, *, md_algorithm: str) -> None:
        """For an elliptic-curve key pyHanko would declare PDF 2.0, but PDF/A-2 rests on 1.7."""
        pdf_out.register_extension(ESIC_EXTENSION_1)


class SignatureUpdate(IncrementalPdfFileWriter):
    def _update_meta(self) -> None:
        """Leave the metadata as rendered, where pyHanko would rewrite it to name itself."""

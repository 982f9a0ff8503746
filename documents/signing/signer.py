"""Signing a rendered contract, and sealing its parties' signatures."""

from engross.documents.signing import preload  # noqa: F401  # isort: skip

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import Any, Protocol, get_args
from urllib.parse import urlsplit

import aiohttp
from cryptography import x509
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.misc import PdfError
from pyhanko.sign import signers
from pyhanko.sign.fields import MDPPerm, SigSeedSubFilter, enumerate_sig_fields
from pyhanko_certvalidator import ValidationContext

from engross.documents.signing import development, witnessing
from engross.documents.signing.adapters import ArchivalSigner, LoadedKey, SignatureUpdate
from engross.documents.signing.certificates import der, identity_of, names_of
from engross.documents.signing.credential import Credential
from engross.documents.signing.hanko import SCHOOL_FIELD, complete
from engross.documents.signing.key_files import certificates_in, open_key_file
from engross.documents.signing.key_tokens import open_token_key
from engross.documents.signing.services import TimestampService, gather_revocation_data
from engross.documents.signing.stamp import draw_stamp, zone_of
from engross.schemas.errors import InvalidRequest, InvalidSettings, LayoutFault
from engross.schemas.evidence import Level
from engross.schemas.signatures import Mark, Witness

# Room in the file for the signature, beyond its certificates.
SIGNATURE_BYTES = 2 * 1024
TIMESTAMP_BYTES = 12 * 1024

_CERTIFICATION = signers.PdfSignatureMetadata(
    field_name=SCHOOL_FIELD,
    md_algorithm="sha256",
    subfilter=SigSeedSubFilter.PADES,
    certify=True,
    docmdp_permissions=MDPPerm.FILL_FORMS,
    signer_key_usage=set(),  # The credential has checked it.
)


class PadesSigner:
    """Signs with one loaded key, at one level. Safe to share between threads."""

    def __init__(
        self,
        credential: Credential,
        level: str = "B-B",
        timestamp_url: str | None = None,
        authorities: Sequence[x509.Certificate] = (),
    ) -> None:
        _check_level(level, timestamp_url)
        leaf = credential.chain[0]
        self.level = level
        self.identity = identity_of(leaf)
        self.certificates = [der(certificate) for certificate in credential.chain]
        self.expires = leaf.not_valid_after_utc
        self.is_development = leaf.subject == development.SUBJECT
        self._names = names_of(leaf)
        self._credential = credential
        self._timestamp_url = None if level == "B-B" else timestamp_url
        self._authorities = authorities
        self._per_thread = threading.local()

    def sign(self, pdf: bytes) -> bytes:
        """Certify the PDF in its field `school`. The result starts with `pdf`; other fields stay signable."""
        now = datetime.now(UTC)
        self._credential.check_fit(now)
        update, widget = _open_for_signing(pdf)
        now = now.astimezone(zone_of(widget))
        draw_stamp(update, widget, self._names, now)
        return self._signed(update, now, _CERTIFICATION)

    def seal(
        self, pdf: bytes, field: str, mark: Mark, choices: Mapping[str, bool], witness: Witness
    ) -> bytes:
        """Append a party's ticks and mark, with this key's signature as their witness.

        `pdf` is the newest revision. A choice of the party's that `choices` leaves out stays unticked.
        """
        now = datetime.now(UTC)
        self._credential.check_fit(now)
        update = witnessing.filled_in(pdf, field, mark, choices, witness, self._names)
        approval = replace(_CERTIFICATION, field_name=field, certify=False, reason=witnessing.REASON)
        sealed = self._signed(update, now, approval)
        # pyHanko's own B-LTA would ask after the file's last timestamp, whose service may be gone by now.
        return self.preserve(sealed) if self.level == "B-LTA" else sealed

    def preserve(self, pdf: bytes) -> bytes:
        """Above B-B, append a timestamp over the whole file, such as one that a party has returned."""
        if self._timestamp_url is None:
            return pdf
        return complete(self._timestamp(SignatureUpdate(BytesIO(pdf)), self._timestamp_url)).getvalue()

    def sign_bytes(self, message: bytes) -> bytes:
        """A plain signature over `message`, which `certificates.has_signed` checks."""
        self._credential.check_fit(datetime.now(UTC))
        return self._credential.sign(message)

    def _signed(
        self, update: IncrementalPdfFileWriter, now: datetime, metadata: signers.PdfSignatureMetadata
    ) -> bytes:
        # The coroutines return a stream, because asyncio may take the `repr` of a task's result.
        if self._timestamp_url is None:
            return complete(self._sign(update, now, metadata)).getvalue()
        return complete(self._sign_with_services(update, now, metadata, self._timestamp_url)).getvalue()

    async def _timestamp(self, update: IncrementalPdfFileWriter, timestamp_url: str) -> BytesIO:
        async with aiohttp.ClientSession() as session:
            timestamps, context = TimestampService(timestamp_url, session), None
            if self.level != "B-T":
                context = await self._revocation_data(timestamps, datetime.now(UTC))
            stamped: BytesIO = await signers.PdfTimeStamper(timestamps).async_timestamp_pdf(
                update, "sha256", context, bytes_reserved=2 * TIMESTAMP_BYTES, in_place=True
            )
            return stamped

    async def _revocation_data(self, timestamps: TimestampService, now: datetime) -> ValidationContext:
        credential, roots = self._credential, self._authorities
        return await gather_revocation_data(credential.source, credential.chain, roots, timestamps, now)

    async def _sign_with_services(
        self,
        update: IncrementalPdfFileWriter,
        now: datetime,
        metadata: signers.PdfSignatureMetadata,
        timestamp_url: str,
    ) -> BytesIO:
        async with aiohttp.ClientSession() as session:
            timestamps = TimestampService(timestamp_url, session)
            if self.level == "B-T":
                return await self._sign(update, now, metadata, timestamps)
            context = await self._revocation_data(timestamps, now)
            long_term = replace(
                metadata,
                validation_context=context,
                embed_validation_info=True,
                use_pades_lta=self.level == "B-LTA" and metadata.certify,
            )
            return await self._sign(update, now, long_term, timestamps)

    async def _sign(
        self,
        update: IncrementalPdfFileWriter,
        now: datetime,
        metadata: signers.PdfSignatureMetadata,
        timestamps: TimestampService | None = None,
    ) -> BytesIO:
        # asn1crypto parses lazily and without locks, so threads must not share its objects.
        if not hasattr(self._per_thread, "key"):
            self._per_thread.key = LoadedKey(self._credential)
        room = SIGNATURE_BYTES + sum(map(len, self.certificates)) + (TIMESTAMP_BYTES if timestamps else 0)
        signer = ArchivalSigner(metadata, self._per_thread.key, timestamps, now)
        signed: BytesIO = await signer.async_sign_pdf(
            update, existing_fields_only=True, bytes_reserved=2 * room, in_place=True
        )
        return signed


class Pkcs12Signer(PadesSigner):
    """Signs at level B-B with the key of a `.p12` or `.pfx` file. `open_signer` offers the rest."""

    def __init__(self, path: str | Path, password: str | None = None) -> None:
        super().__init__(open_key_file(path, password, []))


def open_signer(
    key: str | Path,
    password: str | None = None,
    *,
    certificate: str | Path | None = None,
    level: str = "B-B",
    timestamp_url: str | None = None,
    authorities: str | Path | None = None,
) -> PadesSigner:
    """Open a PKCS#12 file, a PEM file or a `pkcs11:` URI, whose PIN is the password.

    `certificate` is a file with the key's certificate or issuers, where they are not with the key.
    `authorities` is a file with the timestamp service's issuers, for B-LT and B-LTA with a service
    that does not send its root.
    """
    extra = certificates_in(certificate)
    if str(key).lower().startswith("pkcs11:"):
        credential = open_token_key(str(key), password, extra)
    else:
        credential = open_key_file(key, password, extra)
    return PadesSigner(credential, level, timestamp_url, certificates_in(authorities))


class HeldKey(Protocol):
    """The part of a custom `Signer` that sealing needs."""

    @property
    def certificates(self) -> Sequence[bytes]: ...

    def sign_bytes(self, message: bytes, /) -> bytes: ...


def sealer_for(
    signer: HeldKey,
    *,
    level: str = "B-B",
    timestamp_url: str | None = None,
    authorities: str | Path | None = None,
) -> PadesSigner:
    """What can `seal` with any signer's key. One of our own is returned as it is, with its own level."""
    if isinstance(signer, PadesSigner):
        return signer
    chain = [x509.load_der_x509_certificate(each) for each in signer.certificates]
    credential = Credential("The custom signer", signer.sign_bytes, chain)
    return PadesSigner(credential, level, timestamp_url, certificates_in(authorities))


def _open_for_signing(pdf: bytes) -> tuple[IncrementalPdfFileWriter, Any]:
    try:
        update = SignatureUpdate(BytesIO(pdf))
        fields = {name: (value, field) for name, value, field in enumerate_sig_fields(update)}
    except PdfError, ValueError, LookupError:
        raise InvalidRequest("The file to sign is not a sound PDF. Sign what `render` returned.") from None
    if SCHOOL_FIELD not in fields:
        raise LayoutFault(
            f'The document has no signature field "{SCHOOL_FIELD}". '
            f'Add {{% signature "{SCHOOL_FIELD}" %}}…{{% endsignature %}} to the template.'
        )
    if any(value is not None for value, _ in fields.values()):
        raise InvalidRequest("The PDF is already signed. The school signs first, and once.")
    return update, fields[SCHOOL_FIELD][1].get_object()


def _check_level(level: str, timestamp_url: str | None) -> None:
    if level not in get_args(Level):
        raise InvalidSettings(f"{level!r} is not a signature level. Use one of {', '.join(get_args(Level))}.")
    if level != "B-B" and not _is_web_address(timestamp_url or ""):
        raise InvalidSettings(f"Level {level} needs a timestamp service. Give its http:// or https:// URL.")


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)

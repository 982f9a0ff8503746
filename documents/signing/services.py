"""The outside services behind the levels above B-B: timestamps, OCSP and revocation lists."""

from collections.abc import Iterable
from datetime import datetime
from urllib.parse import urlsplit

import aiohttp
from asn1crypto import cms
from cryptography import x509
from pyhanko.sign.timestamps import HTTPTimeStamper
from pyhanko_certvalidator import CertificateValidator, ValidationContext
from pyhanko_certvalidator.errors import (
    InsufficientRevinfoError,
    PathBuildingError,
    RevokedError,
    ValidationError,
)
from pyhanko_certvalidator.fetchers.aiohttp_fetchers import AIOHttpFetcherBackend

from engross.documents.signing.certificates import CLOCK_SKEW, as_asn1, in_utc
from engross.documents.signing.containers import check_timestamp
from engross.schemas.errors import (
    BadInput,
    InvalidSettings,
    InvalidSigningKey,
    Unavailable,
    VerificationFailed,
)

TIMEOUT_SECONDS = 10


class TimestampService(HTTPTimeStamper):
    """An RFC 3161 service. Whatever it answers short of the timestamp asked for is an outage."""

    def __init__(self, url: str, session: aiohttp.ClientSession) -> None:
        super().__init__(url, timeout=TIMEOUT_SECONDS, session=session)
        self.session = session
        # The rest of the URL may hold credentials.
        self.name = f"The timestamp service at {urlsplit(url).hostname}"

    async def async_timestamp(self, message_digest: bytes, md_algorithm: str) -> cms.ContentInfo:
        try:
            token = await super().async_timestamp(message_digest, md_algorithm)
            check_timestamp(self.name, token["content"], lambda _: message_digest)
        except OSError, ValueError, TypeError, AttributeError, LookupError, VerificationFailed:
            raise Unavailable(
                f"{self.name} gave no sound timestamp, so nothing was signed. Check its URL, or try later."
            ) from None
        return token


async def gather_revocation_data(
    source: str,
    chain: list[x509.Certificate],
    roots: Iterable[x509.Certificate],
    timestamps: TimestampService,
    moment: datetime,
) -> ValidationContext:
    """Ask after every certificate that the signature will rest on. The context keeps the answers.

    The roots that come with the key and with the timestamp only end the search here. Whether they
    deserve trust is for whoever verifies.
    """
    sample = await timestamps.async_dummy_response("sha256")
    known = [*map(as_asn1, [*chain, *roots]), *(each.chosen for each in sample["content"]["certificates"])]
    context = ValidationContext(
        trust_roots=[each for each in known if each.self_issued],
        other_certs=known,
        allow_fetching=True,
        fetcher_backend=AIOHttpFetcherBackend(timestamps.session, per_request_timeout=TIMEOUT_SECONDS),
        moment=moment,
        retroactive_revinfo=True,
        revocation_mode="hard-fail",
        time_tolerance=CLOCK_SKEW,
    )
    unfit: type[BadInput]
    subject, unfit = source, InvalidSigningKey
    try:
        await CertificateValidator(known[0], validation_context=context).async_validate_path()
        subject, unfit = timestamps.name, InvalidSettings
        async for _ in timestamps.validation_paths(context):  # type: ignore[no-untyped-call]
            pass
    except RevokedError as error:
        revoked = in_utc(error.revocation_dt)
        raise unfit(f"{subject}: a certificate of its chain was revoked on {revoked}. Replace it.") from None
    except InsufficientRevinfoError, OSError, ValueError, aiohttp.ClientError:
        raise Unavailable(
            f"{subject}: its certificate authority gave no revocation data, so nothing was signed. Try later."
        ) from None
    except PathBuildingError:
        raise unfit(f"{subject}: its chain reaches no root. Supply the issuers' certificates too.") from None
    except ValidationError as error:
        raise unfit(f"{subject}: its chain is not valid ({error.failure_msg}). Replace it.") from None
    return context

"""What a signer is, and which key signs for a school: its own, the platform's, or the development key."""

import os
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

import structlog
from filelock import FileLock

from engross.atomic import replacing
from engross.documents.signing import create_development_key, open_signer
from engross.processes.signing import KeyFile
from engross.schemas.base import now
from engross.schemas.errors import InvalidSettings, InvalidSigningKey, Unavailable
from engross.schemas.jobs import is_development
from engross.schemas.schools import School
from engross.settings import Settings
from engross.telemetry import metrics

log = structlog.get_logger()


class Signer(Protocol):
    @property
    def identity(self) -> str: ...

    @property
    def certificates(self) -> Sequence[bytes]:
        """DER, the signer's own first."""

    @property
    def expires(self) -> datetime: ...

    def sign(self, pdf: bytes) -> bytes:
        """Append a signature to the bytes. Called from several threads."""

    def sign_bytes(self, message: bytes, /) -> bytes:
        """Sign a checkpoint or a bundle's manifest."""


class SigningKey(NamedTuple):
    signer: Signer
    file: KeyFile | None = None
    """Set if signing waits for no token or service, so that other processes can share the work."""


class Signers:
    """A key is loaded once, and again when its file changes, so it can be rotated under a running worker."""

    def __init__(self, settings: Settings, platform: Signer | None = None) -> None:
        self._settings = settings
        self._given = platform
        self._load = lru_cache(maxsize=1024)(self._open)

    def platform(self) -> Signer:
        return self._platform_key().signer

    def of(self, school: School) -> Signer:
        return self.key_of(school).signer

    def _platform_key(self) -> SigningKey:
        if self._given:
            return SigningKey(self._given)
        settings = self._settings
        password = settings.signing_password.get_secret_value() if settings.signing_password else None
        key = settings.signing_key or self._development_key()
        return self._current("platform", key, password, settings.signing_certificate)

    def key_of(self, school: School) -> SigningKey:
        key, variable = school.settings.signing_key, school.settings.signing_password_env
        if key is None:
            return self._platform_key()
        if variable and variable not in os.environ:
            raise InvalidSigningKey(f"School {school.slug} keeps its key's password in {variable}. Set it.")
        password = os.environ[variable] if variable else None
        return self._current(school.slug, key, password, school.settings.signing_certificate)

    def has_real_key(self, school: School) -> bool:
        """A key that cannot be opened counts as real. Signing then reports it."""
        try:
            return not is_development(self.of(school).identity)
        except InvalidSigningKey, Unavailable:
            return True

    def check(self, schools: Iterable[School]) -> None:
        """Load each school's own key, and log those that cannot sign. The other schools are served."""
        for school in schools:
            try:
                self.of(school)
            except (InvalidSigningKey, Unavailable) as error:
                log.error("a school cannot sign", school=school.slug, code=error.code, error=str(error))

    def _current(self, owner: str, key: str, password: str | None, certificate: str | None) -> SigningKey:
        files = [Path(name).expanduser() for name in (key, certificate) if name]  # A token's URI is no file.
        changed = tuple(file.stat().st_mtime_ns for file in files if os.access(file, os.R_OK))
        return self._load(owner, KeyFile(key, password, certificate, changed))

    def _open(self, owner: str, key: KeyFile) -> SigningKey:
        settings = self._settings
        signer = open_signer(
            key.path,
            key.password,
            certificate=key.certificate,
            level=settings.signing_level,
            timestamp_url=settings.timestamp_url,
            authorities=settings.timestamp_authorities,
        )
        if signer.is_development and settings.production:
            raise InvalidSigningKey(f"The {owner} key is for development, and never signs in production.")
        metrics.CERTIFICATE_DAYS.labels(owner).set_function(
            lambda: (signer.expires - now()).total_seconds() / 86400
        )
        is_all_computing = settings.signing_level == "B-B" and not key.path.lower().startswith("pkcs11:")
        return SigningKey(signer, key if is_all_computing else None)

    def _development_key(self) -> str:
        if self._settings.production:
            raise InvalidSettings("Production (PostgreSQL) never generates a key. Set ENGROSS_SIGNING_KEY.")
        path = self._settings.private_home() / "development-key.p12"
        if not path.exists():
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    with replacing(path, mode=0o600) as file:
                        file.write(create_development_key())
        return str(path)

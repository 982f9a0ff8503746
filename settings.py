"""Settings, read from `ENGROSS_*` variables. docs/operations.md describes each."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from engross import home as homes
from engross.schemas.addresses import Address
from engross.schemas.base import problems_of
from engross.schemas.errors import InvalidSettings
from engross.schemas.evidence import Level

PREFIX = "ENGROSS_"


def _absolute(path: Path) -> Path:
    return Path(os.path.expanduser(path)).resolve()  # noqa: PTH111 (it refuses a name such as ~old)


def _public_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
        raise ValueError("must be a URL such as https://sign.example.org")
    return url.rstrip("/")


def _smtp_url(url: SecretStr) -> SecretStr:
    with suppress(ValueError):
        parts = urlsplit(url.get_secret_value())
        if parts.scheme in ("smtp", "smtps") and parts.hostname and parts.port != 0:
            return url
    raise ValueError("must be smtp://[USER:PASSWORD@]HOST[:PORT], or smtps://…")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    home: Annotated[Path, AfterValidator(_absolute)] = Field(
        default_factory=homes.find, validate_default=False
    )
    actor: str | None = None
    database_url: SecretStr | None = None
    blob_url: SecretStr | None = None

    temporal_address: str | None = None
    temporal_namespace: str = "default"
    temporal_api_key: SecretStr | None = None
    temporal_tls: bool | None = None
    temporal_ca: Path | None = None
    temporal_client_certificate: Path | None = None
    temporal_client_key: Path | None = None
    temporal_ui_url: str | None = None
    payload_codec: str | None = None
    connect_seconds: PositiveFloat = 3

    signing_key: str | None = None
    signing_password: SecretStr | None = None
    signing_certificate: str | None = None
    signing_level: Level = "B-B"
    timestamp_url: str | None = None
    timestamp_authorities: str | None = None

    clause_library: Annotated[Path, AfterValidator(_absolute)] | None = None

    render_processes: PositiveInt = Field(default_factory=lambda: min(os.cpu_count() or 1, 8))
    render_memory_mb: PositiveInt = 1536
    render_seconds: Annotated[int, Field(gt=0, le=240)] = 60
    preview_processes: PositiveInt = 1
    previews_per_second: PositiveFloat = 4

    public_url: Annotated[str, AfterValidator(_public_url)] | None = None
    smtp_url: Annotated[SecretStr, AfterValidator(_smtp_url)] | None = None
    mail_from: Address | None = None

    webhooks_allow_private: bool = False
    monitor_address: str | None = None
    log_format: Literal["json", "console"] | None = None

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        try:
            return cls(**overrides)
        except ValidationError as error:
            problems = [(PREFIX + name.upper(), fault) for name, fault in problems_of(error)]
            raise InvalidSettings("Correct these settings.", problems) from None

    @property
    def production(self) -> bool:
        return self.database_url is not None and self.database_url.get_secret_value().startswith("postgres")

    @property
    def records_file(self) -> Path:
        """The SQLite database that is used when no other is given."""
        return self.home / "records.db"

    @property
    def temporal_file(self) -> Path:
        """Where the embedded Temporal server keeps its history."""
        return self.home / "temporal.db"

    @property
    def mail_folder(self) -> Path:
        """Where messages are saved, outside production, when there is no mail server."""
        return self.home / "mail"

    def private_home(self) -> Path:
        """The home folder, made readable by its owner only."""
        if "home" not in self.model_fields_set and self.home.exists() and not homes.is_own(self.home):
            raise InvalidSettings(
                f"{self.home} belongs to another user. If you trust them, name it in ENGROSS_HOME."
            )
        homes.prepare(self.home)
        return self.home

    def environment(self) -> dict[str, str]:
        """The variables that give another process these settings."""
        return {
            PREFIX + name.upper(): value.get_secret_value() if isinstance(value, SecretStr) else str(value)
            for name, value in self
            if value is not None
        }

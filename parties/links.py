"""Where signing links lead."""

from contextlib import suppress

from engross.atomic import replacing
from engross.schemas.errors import InvalidSettings
from engross.settings import Settings

_USUAL = "http://127.0.0.1:8000"
_SERVED = "served-url"


def base_url(settings: Settings) -> str:
    """Without the setting, and outside production, where `engross dev` or `engross serve` last listened."""
    if settings.public_url:
        return settings.public_url
    if settings.production:
        raise InvalidSettings("Set ENGROSS_PUBLIC_URL to the address at which parties reach `engross serve`.")
    with suppress(FileNotFoundError):
        return (settings.home / _SERVED).read_text()
    return _USUAL


def link_to(base: str, token: str) -> str:
    return f"{base}/sign/{token}"


def note_served(settings: Settings, url: str) -> None:
    if not settings.production:
        with (
            suppress(OSError),
            replacing(settings.home / _SERVED, mode=0o600) as file,
        ):  # It may be read-only.
            file.write(url.encode())

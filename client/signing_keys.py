"""What a client, which opens no key, knows of the one that its requests are meant for."""

from typing import TYPE_CHECKING

from engross.settings import Settings

if TYPE_CHECKING:
    from engross.storage.stores import Stores


def names_real_key(settings: Settings, stores: Stores, school: str) -> bool:
    """Whether the school's settings or the caller's name any key but the development key. Blocks."""
    if settings.production:
        return True
    stores.schools.require(school)
    key = stores.schools.get(school).settings.signing_key or settings.signing_key
    if key is None:
        return False
    from engross.documents.signing.development import is_development_key

    return not is_development_key(key)

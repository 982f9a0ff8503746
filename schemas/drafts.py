"""A template that someone is still editing."""

from datetime import datetime

from engross.schemas.base import Result


class Draft(Result):
    """Unlike a version it can change and may have mistakes. Only its author sees it."""

    draft_id: str
    name: str
    remarks: list[str]
    """What could not be carried over from a Word file."""
    revision: int
    """Counts the saves, so that one browser tab cannot overwrite another's work."""
    saved_at: datetime

"""How a school's recent jobs went, by template version."""

from datetime import datetime

from engross.schemas.base import Result


class Spread(Result):
    """Each figure is one of the values measured (the nearest rank)."""

    count: int
    least: float
    median: float
    p95: float
    most: float


class VersionFigures(Result):
    template: str
    template_version: str
    jobs: int
    signed: int
    failures: dict[str, int]
    """Failed jobs by error code, the commonest first."""
    queue_seconds: Spread | None
    """From admission to the start of the first render."""
    render_seconds: Spread | None
    sign_seconds: Spread | None
    total_seconds: Spread | None
    """From admission to release, for signed jobs."""
    pages: Spread | None


class Figures(Result):
    since: datetime
    complete: bool
    """False if the period has more jobs than are read, so that the figures cover the newest only."""
    versions: list[VersionFigures]
    """The busiest first."""

"""How the console and the signing page turn their templates into HTML."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def pages_in(folder: Path) -> Environment:
    """Every value is escaped, and a missing one is an error."""
    return Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )

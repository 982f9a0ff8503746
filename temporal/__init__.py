"""Calls to Temporal from outside a workflow, a module for each feature.

The client reaches them as `temporal.contracts` and the like. Those load on first use, so that a command
which needs no server does not wait for the SDK to load.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engross.temporal import client, contracts, events, evidence, templates

__all__ = ["client", "contracts", "events", "evidence", "templates"]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")

"""What a running process needs: Temporal, the embedded stack, child processes, logs and metrics.

The client reaches Temporal as `runtime.runs` and the like. Those load on first use, so that a command
which needs no server does not wait for the SDK to load.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engross.runtime import errands, outbox, runs, template_runs, temporal

__all__ = ["errands", "outbox", "runs", "template_runs", "temporal"]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")

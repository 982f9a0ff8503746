"""Calls to Temporal from outside a workflow, a module for each feature.

The client reaches them as `temporal.contracts` and the like. Those load on first use, so that a command
which needs no server does not wait for the SDK to load.
"""

from typing import TYPE_CHECKING

__all__ = ["batches", "client", "contracts", "events", "evidence", "parties", "templates"]

if TYPE_CHECKING:
    from engross.temporal import batches, client, contracts, events, evidence, parties, templates
else:
    import lazy_loader

    __getattr__, __dir__, _ = lazy_loader.attach(__name__, __all__)

"""Batches: many contracts from one sheet. A batch keeps no record of its own; its keys find its jobs."""

from engross.client.batches.batch import Batch, Batches
from engross.client.batches.rows import MAX_FILE_BYTES

__all__ = ["MAX_FILE_BYTES", "Batch", "Batches"]

"""Batches as records: their items, and the groups that those are cut into."""

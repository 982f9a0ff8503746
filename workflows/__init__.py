"""The business process. Deterministic, and knows the activities by name only."""

"""The business processes. Each is deterministic, and declares the steps that `activities` carries out."""

"""Logs, metrics and health checks. None of them holds contract data."""

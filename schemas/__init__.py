"""Requests, results and errors: the plain values that every other part exchanges."""

"""Batches: many contracts from one sheet. `sheets` reads it, and the rest checks and runs it.

A batch keeps no record of its own. Its keys find its jobs.
"""

"""Thin steps that join documents to storage. Every one is safe to repeat."""

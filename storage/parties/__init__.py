"""The records of a contract's other parties. Every change is made under the lock of the job's row."""

from engross.storage.parties.completions import on_release, request_invitations

__all__ = ["on_release", "request_invitations"]

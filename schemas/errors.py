"""Every error that a user can meet. A class's name is its public code.

The family decides the retry policy, the exit code and the HTTP status. A message names the file,
field or line and the remedy, and never holds contract data.
"""

import errno
import os
import traceback
from pathlib import Path
from typing import ClassVar


class EngrossError(Exception):
    """An error whose message is safe to show, log and store."""

    exit_code: ClassVar[int] = 1
    http_status: ClassVar[int] = 500
    retryable: ClassVar[bool] = False

    def __init__(self, message: str, problems: list[tuple[str, str]] | None = None) -> None:
        """`problems` pairs each place (a field path, or file and line) with what is wrong there."""
        super().__init__(message, problems)
        self.summary = message
        self.problems = problems or []

    def __str__(self) -> str:
        return "\n".join([self.summary, *(f"  {place}: {fault}" for place, fault in self.problems)])

    @property
    def code(self) -> str:
        return type(self).__name__

    @staticmethod
    def from_code(code: str, message: str) -> EngrossError:
        """Rebuild an error that crossed a process or was read from a job record."""
        classes: list[type[EngrossError]] = [EngrossError]
        for kind in classes:
            if kind.__name__ == code:
                return kind(message)
            classes += kind.__subclasses__()
        return InternalError(message)


class BadInput(EngrossError):
    """The caller has something to correct."""

    exit_code = 2
    http_status = 422


class InvalidRequest(BadInput):
    """The request or its data is malformed, fails the schema or lacks a value that is printed."""


class InvalidTemplate(BadInput):
    """A template's file has a mistake."""


class InvalidSettings(BadInput):
    """A setting is missing, malformed or at odds with another."""


class InvalidSigningKey(BadInput):
    """The signing key cannot be opened, or its certificate is unfit to sign with."""


class LimitExceeded(BadInput):
    """The input is past a stated limit of size, nesting, pages, time or memory."""

    http_status = 413


class NotFound(BadInput):
    """No such school, template, version or job."""

    http_status = 404


class NotAllowed(BadInput):
    """A rule of the school, or the state of the job, forbids the change."""

    http_status = 409


class LinkClosed(NotAllowed):
    """A signing link is used, replaced, expired or withdrawn, or waits for an earlier party."""


class WrongCode(BadInput):
    """A one-time code is missing, mistaken or spent."""


class Unauthenticated(BadInput):
    """The request has no access key, or one that is unknown or revoked."""

    http_status = 401


class Forbidden(BadInput):
    """The access key's role or school does not cover the request."""

    http_status = 403


class KeyConflict(EngrossError):
    """The key already belongs to another request."""

    exit_code = 3
    http_status = 409


class Failure(EngrossError):
    """The work cannot be done correctly, and trying again will not help."""

    http_status = 422


class MissingGlyph(Failure):
    """No pinned font has a character of the text."""


class LayoutFault(Failure):
    """Something would be lost from the page."""


class ContentLost(Failure):
    """Stored bytes are gone, or no longer have the digest that was recorded."""

    http_status = 500


class VerificationFailed(Failure):
    """A PDF, bundle or audit chain is not intact, or not trusted."""


class Cancelled(Failure):
    """The job was cancelled, or a later request or run took its place."""


class Transient(EngrossError):
    """Trying again may help."""

    retryable = True


class Unavailable(Transient):
    """Temporal, the database, the blob store or a signing service cannot be reached."""

    exit_code = 4
    http_status = 503


class TooManyRequests(Transient):
    """The caller is past a stated limit of rate. Nothing was changed."""

    http_status = 429


class TimedOut(Transient):
    """A step ran out of time, or its worker was lost."""


class InternalError(Transient):
    """A fault in engross itself, or a crashed child process."""


_DISK_REMEDIES = {
    errno.ENOSPC: "The disk is full. Free some space, and try again.",
    errno.EDQUOT: "Free some space, and try again.",
    errno.EFBIG: "Raise the limit on the size of files, and try again.",
    errno.EROFS: "Use a folder that is writable.",
    errno.EIO: "Check the disk.",
}


def shareable(error: BaseException) -> EngrossError:
    """An error fit to show. The text of an unexpected one may quote data, so only its place is kept."""
    if isinstance(error, EngrossError):
        return error
    if isinstance(error, OSError) and error.errno in _DISK_REMEDIES:
        return Unavailable(
            f"A file cannot be written: {os.strerror(error.errno)}. {_DISK_REMEDIES[error.errno]}"
        )
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = ", from ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    return InternalError(f"Unexpected {type(error).__name__} at {places}. Please report it.")

"""Environment variables for code that runs in the test's own process."""

import os
from unittest import mock


def environment_of(variables):
    """A block in which Python code finds these variables and no others.

    The process's own stay as they are. Adding one can free the array that Temporal's core or libpq is reading
    in another thread, which crashes the process.
    """
    return mock.patch.object(os, "environ", dict(variables))

"""Import this ahead of `pyhanko.sign`, which warns every user about DSA as it loads. engross uses none."""

import warnings

from engross.documents.signing import hanko  # noqa: F401

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message="DSA is deprecated")
    import pyhanko.sign  # noqa: F401

"""A versioned template and JSON data in, exactly one signed archival PDF out, with the proof."""

import warnings

# Importing pyHanko prints this to every user, who can do nothing about it. engross never uses DSA.
warnings.filterwarnings("ignore", message="DSA is deprecated", module="pyhanko")

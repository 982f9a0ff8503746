"""What a party is shown and asked, read from the contract's PDF alone.

`html_of` reads only what the built-in renderer writes, in any release.
"""

from engross.documents.reading.form import form_of
from engross.documents.reading.html import html_of

__all__ = ["form_of", "html_of"]

"""From the Word agreement that a school already has to a first template.

`package` opens the file for mammoth, which reads it. `blocks` and `words` write what it found as
Markdown, `signatures` finds the lines to sign on, and `fields` drafts a schema and a sample.
"""

from engross.documents.authoring.word.converting import convert

__all__ = ["convert"]

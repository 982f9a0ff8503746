"""body.md with the clauses that it includes written out, and the file and line of each of its lines."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from engross.documents import content
from engross.documents.template.faults import Mistake, invalid, place, suggestion
from engross.documents.template.syntax import parse
from engross.schemas.errors import LimitExceeded

MAX_SOURCE_BYTES = 512 * 1024
MAX_INCLUDES = 1000
MAX_INCLUDE_DEPTH = 8

_MARGIN = re.compile(r"(?:[ \t>]|[-*+][ \t]|\d{1,9}[.)][ \t])*")
"""The indent, quote marks and list markers with which a line begins."""


class _Line(NamedTuple):
    text: str
    file: str
    number: int


def source_of(name: str, files: Mapping[str, bytes]) -> str:
    if name not in files:
        raise invalid((name, "is missing from the template's folder; add it"))
    if len(files[name]) > MAX_SOURCE_BYTES:
        raise LimitExceeded(f"{name} is larger than {MAX_SOURCE_BYTES >> 10} KiB. Shorten it.")
    try:
        return files[name].decode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise invalid((place(name, line), "is not UTF-8 text; save the file as UTF-8")) from None


class Wording:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files
        self._count = self._size = 0
        self.paths = [content.BODY]
        """Of body.md and each file that it includes."""
        self.annexes: list[tuple[str, str, int]] = []
        """Each annex's path, with the file and line of its tag."""
        self._lines = self._written_out(content.BODY, source_of(content.BODY, files), ())
        self.text = "\n".join([line.text for line in self._lines])

    def place(self, number: int | None) -> str:
        """Where a line of `text` was written."""
        if not number:
            return content.BODY
        line = self._lines[min(number, len(self._lines)) - 1]
        return place(line.file, line.number)

    def _written_out(self, file: str, source: str, outer: tuple[str, ...]) -> list[_Line]:
        lines = [_Line("", file, 1)]
        number, position, indent = 1, 0, ""

        def copy(text: str) -> None:
            first, *rest = text.split("\n")
            if len(lines) == 1 and not position:
                lines[0] = _Line(first, file, number)
            elif first.strip():
                lines.append(_Line(indent + first.lstrip(), file, number))
            lines.extend(_Line(each, file, number + offset) for offset, each in enumerate(rest, 1))

        counted, line = 0, 1
        for kind, path, start, end in content.tags_naming_files(source):
            line, counted = line + source.count("\n", counted, start), start
            self._require(kind, path, place(file, line))
            if kind == "annex":
                self.annexes.append((path, file, line))
                continue
            copy(source[position:start])
            number, position = line + source.count("\n", start, end), end
            # A clause stands where its tag does: in the same quote, or the same item of a list.
            margin = next(_MARGIN.finditer(lines[-1].text))[0]
            indent = re.sub(r"[^\s>]", " ", margin)
            lead = lines.pop().text if lines[-1].text == margin else indent
            first, *others = self._clause(path, place(file, line), (*outer, file))
            lines.append(first._replace(text=lead + first.text))
            lines += [each._replace(text=indent + each.text) for each in others]
        copy(source[position:])
        return lines

    def _require(self, kind: str, path: str, where: str) -> None:
        suffix = content.NAMED_SUFFIXES[kind]
        if not content.can_be_named(kind, path):
            raise invalid(
                (where, f"{kind} takes a {suffix} file inside the template's folder; copy it there")
            )
        if path not in self._files:
            remedy = suggestion(path, self._files) or "; add it"
            if kind == "include" and path.startswith(content.LIBRARY):
                remedy = ", nor in the library of clauses; check its name, and ENGROSS_CLAUSE_LIBRARY"
            raise invalid((where, f"{path} is not in the template's folder{remedy}"))

    def _clause(self, path: str, where: str, outer: tuple[str, ...]) -> list[_Line]:
        if path in outer:
            raise invalid((where, f"{path} would include itself; remove this tag"))
        source = source_of(path, self._files).removesuffix("\n")
        self._count, self._size = self._count + 1, self._size + len(self._files[path])
        if len(outer) > MAX_INCLUDE_DEPTH or self._count > MAX_INCLUDES or self._size > MAX_SOURCE_BYTES:
            fault = (
                f"a template may include {MAX_INCLUDES:,} clauses, of {MAX_SOURCE_BYTES >> 10} KiB in all "
                f"and {MAX_INCLUDE_DEPTH} deep; include fewer"
            )
            raise LimitExceeded("The template is past a limit:", [(where, fault)])
        if path not in self.paths:
            self.paths.append(path)
            _require_whole(path, source)
        return self._written_out(path, source, outer)


def _require_whole(path: str, source: str) -> None:
    """A clause closes what it opens, so that it cannot change the logic around it."""
    try:
        parse(source)
    except Mistake as mistake:
        raise invalid((place(path, mistake.line), mistake.fault)) from None
    except RecursionError:
        raise invalid((path, "is nested too deeply; flatten it")) from None

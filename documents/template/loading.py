"""A template version, checked and compiled."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cached_property, partial
from types import MappingProxyType
from typing import Self

from pydantic import TypeAdapter, ValidationError

from engross.documents import content
from engross.documents.assets import scripts
from engross.documents.data_schema import MAX_PROBLEMS, DataSchema
from engross.documents.template.annexes import prepared_annexes
from engross.documents.template.dates import time_zone
from engross.documents.template.faults import invalid, place
from engross.documents.template.fields import Undeclared
from engross.documents.template.filters import filters_for
from engross.documents.template.languages import following_blocks
from engross.documents.template.leftovers import DAMAGED
from engross.documents.template.manifest import Fonts, line_of, locale_of, read_manifest
from engross.documents.template.markup import write_blocks
from engross.documents.template.pasted import without_direction_marks
from engross.documents.template.program import Program
from engross.documents.template.running import RunningTexts
from engross.documents.template.wording import Wording, source_of
from engross.documents.template.work import Meter
from engross.documents.text.bidi import is_written_rtl
from engross.documents.tree import Design, Document, FontFiles
from engross.documents.typesetter import Typesetter, check_font
from engross.schemas.data import Data, parse
from engross.schemas.errors import InvalidRequest, InvalidTemplate

_FONT_ORDER = TypeAdapter(FontFiles)


class Template:
    """One immutable version. Making it checks all that can be checked without data, and renders nothing."""

    def __init__(self, files: Mapping[str, bytes], *, strict: bool = True) -> None:
        """Unless `strict`, it loads in spite of its `mistakes`, as a version that is stored must."""
        whole = content.with_builtin_fonts(files)
        self.files: Mapping[str, bytes] = MappingProxyType(whole)
        settings = source_of(content.MANIFEST, whole)
        manifest = read_manifest(settings, self.files)
        self.name, self.title = manifest.name, manifest.title
        self.signing_order = manifest.parties.sign
        self.schema = DataSchema(
            source_of(content.SCHEMA, whole).encode(),
            lambda: [use for each in self._programs for use in each.uses],
        )
        self.samples = self._read_samples()

        self.wording = wording = Wording(whole)
        whole |= prepared_annexes(wording, whole)
        if not wording.text.strip():
            raise invalid((content.BODY, "is empty; write the document's text in it"))
        fields = self.schema.shape.properties
        language, zone = manifest.language, time_zone(manifest.timezone or "UTC")
        filters = filters_for(locale_of(language), zone)
        if "endlanguage" in wording.text:
            filters = following_blocks(lambda tag: filters_for(locale_of(tag), zone), language)
        write = partial(write_blocks, files=self.files, language=language)
        self._body = Program(wording.place, wording.text, write, filters, fields)
        self._running = RunningTexts(manifest.page, settings, self.files, filters, fields)
        self._programs = [self._body, *self._running]
        misspelt = [(where, each.fault) for where, each in self.undeclared() if each.kind == "misspelt"]
        self.mistakes = [*(problem for each in self._programs for problem in each.leftovers), *misspelt]
        """The place and fault of whatever would give wrong text, and would stop no render."""
        if "\ufffd" in self.title:
            self.mistakes.append((place(content.MANIFEST, line_of("title", settings)), DAMAGED))
        if strict:
            self.refuse_mistakes()
        self.design = Design(
            language=manifest.language,
            page_size=manifest.page.turned_size,
            margins=manifest.page.margin,
            fonts=self._font_files(manifest.fonts),
            files=self.files,
            look=manifest.style.look,
            timezone=manifest.timezone,
        )
        self.typesetter = Typesetter(self.design)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, library: str | os.PathLike[str] | None = None) -> Self:
        """`library` is the folder of the clauses that are included as `library/…`."""
        return cls(content.read_folder(folder, library) | content.read_derived(folder))

    @cached_property
    def version(self) -> str:
        return content.version_of(content.digests_of(self.files))

    def refuse_mistakes(self) -> None:
        if self.mistakes:
            raise invalid(*self.mistakes[:MAX_PROBLEMS])

    def undeclared(self) -> Iterator[tuple[str, Undeclared]]:
        """Each name that the template reads and the schema does not declare, once for each place."""
        reads, shape = self.schema.reads(), self.schema.shape
        found = ((p.place(use.line), reads.undeclared(use, shape)) for p in self._programs for use in p.uses)
        return ((where, each) for where, each in dict.fromkeys(found) if each)

    def document(self, data: Data) -> Document:
        """The blocks for data that `schema.apply` has returned."""
        data = without_direction_marks(data)
        meter, rtl = Meter(data), is_written_rtl(self.design.language)
        header, footer = (self._running.bound(key, data, meter, rtl) for key in ("header", "footer"))
        return Document(self.title, self._body.run(data, meter, rtl), header, footer)

    def _read_samples(self) -> dict[str, Data]:
        try:
            names = {path: content.sample_name(path) for path in sorted(self.files)}
            return {name: parse(self.files[path], path) for path, name in names.items() if name}
        except InvalidRequest as error:
            raise InvalidTemplate(error.summary, error.problems) from None

    def _font_files(self, fonts: Fonts) -> FontFiles:
        try:
            builtin = _FONT_ORDER.validate_json(self.files[content.BUILTIN_FONT_ORDER])
        except ValidationError:
            raise _damaged_builtin_fonts() from None
        chains = {}
        for style, names in asdict(builtin).items():
            pinned = [f"{content.BUILTIN_FONT_FOLDER}/{name}" for name in names]
            if not pinned or not all(path in self.files for path in pinned):
                raise _damaged_builtin_fonts()
            # A style that has no font of its own takes the built-in one, so that emphasis always shows.
            chain = [getattr(fonts, style) or pinned[0], *fonts.fallback, *pinned, fonts.regular]
            bundled = (f"{content.SCRIPT_FONT_FOLDER}/{name}" for name in scripts.names(bold="bold" in style))
            chain += [path for path in bundled if path in self.files]
            chains[style] = tuple(dict.fromkeys(path for path in chain if path))
        for path in dict.fromkeys(path for chain in chains.values() for path in chain):
            check_font(path, self.files[path])
        return FontFiles(**chains)


def _damaged_builtin_fonts() -> InvalidTemplate:
    return invalid((content.BUILTIN_FONT_FOLDER, "has been changed; delete it to pin this release's fonts"))

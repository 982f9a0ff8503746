"""The editor. Whatever is typed is saved to the draft first, before anything that could refuse it."""

from contextlib import suppress
from pathlib import PurePosixPath

from fastapi import APIRouter, Request, Response

from engross.documents import content
from engross.schemas.base import now
from engross.schemas.drafts import Draft
from engross.schemas.errors import InvalidRequest, InvalidTemplate
from engross.web import limits
from engross.web.access import Heavy, Visitor, state_of
from engross.web.bodies import Form, read_form
from engross.web.console.session import Author
from engross.web.console.templates import show_version
from engross.web.console.views import go_to, home_of, page

_LABELS = {content.BODY: "Wording", content.MANIFEST: "Page and fonts", content.SCHEMA: "Fields"}
_PICTURES = (".png", ".jpg", ".jpeg", ".svg")

router = APIRouter(prefix="/drafts")


@router.get("/new")
async def starting_points(visitor: Author, request: Request, copy: str = "") -> Response:
    return page(request, "start", names=await visitor.template_names(), copy=copy)


@router.post("")
async def start(visitor: Author, _: Heavy, request: Request) -> Response:
    """From a Word file, from a copy under a new name, or from a version under its own."""
    form, templates = await read_form(request, limits.UPLOAD_BYTES), visitor.engross.templates
    name, source = form.text("name"), form.text("template")
    remarks: list[str] = []
    if not source:
        filename, document = form.file("word")
        name = name or PurePosixPath(filename).stem
        converted = await templates.from_word(document, name)
        files, remarks = converted.files, converted.left_out
    elif name:
        files = await templates.new(name, source)
    else:
        name, files = source.partition("@")[0], await templates.files(source)
    draft = await visitor.engross.drafts.open(name, files, remarks)
    return go_to(visitor, "drafts", draft.draft_id)


@router.get("/{draft_id}")
async def edit(visitor: Author, request: Request, draft_id: str) -> Response:
    draft, files = await visitor.engross.drafts.read(draft_id)
    samples = _samples(files)
    clauses = [path for path in files if content.can_be_named("include", path) and path != content.BODY]
    labels = _LABELS | {path: f"Clause: {path}" for path in clauses if not path.startswith(content.LIBRARY)}
    labels |= {path: f"Sample: {name}" for name, path in samples.items()}
    return page(
        request,
        "editor",
        draft=draft,
        texts=[
            (path, label, files[path].decode(errors="replace"))
            for path, label in labels.items()
            if path in files
        ],
        samples=list(samples),
        pictures=sorted(path for path in files if path.lower().endswith(_PICTURES)),
        suffixes=_PICTURES,
    )


@router.get("/{draft_id}/preview")
async def preview(visitor: Author, _: Heavy, request: Request, draft_id: str, sample: str = "") -> Response:
    templates = visitor.engross.templates
    files = (await visitor.engross.drafts.read(draft_id))[1]
    report = await templates.check(files, extremes=False)
    samples, pictures = _samples(files), []
    shown = sample or next(iter(samples), "")
    if shown in report.page_counts:
        with suppress(InvalidTemplate):  # Its mistakes are among the findings.
            pictures = await templates.pictures(await templates.preview(files, files[samples[shown]]))
    return page(request, "pages", findings=report.findings, pictures=pictures)


@router.post("/{draft_id}")
async def save(visitor: Author, request: Request, draft_id: str) -> dict[str, object]:
    draft = await _save(visitor, draft_id, await read_form(request, limits.UPLOAD_BYTES))
    return {"address": f"{home_of(visitor.school)}/drafts/{draft.draft_id}", "revision": draft.revision}


@router.post("/{draft_id}/commit")
async def commit(visitor: Author, request: Request, draft_id: str) -> Response:
    form, began = await read_form(request, limits.UPLOAD_BYTES), now()
    draft = await _save(visitor, draft_id, form)
    with state_of(request).heavy.passing(visitor.school):
        version = await visitor.engross.drafts.commit(draft.draft_id, form.text("note"))
    return show_version(visitor, version, "saved" if version.committed_at >= began else "unchanged")


@router.post("/{draft_id}/pictures")
async def add_picture(visitor: Author, request: Request, draft_id: str) -> Response:
    form = await read_form(request, limits.UPLOAD_BYTES)
    draft = await _save(visitor, draft_id, form)
    filename, picture = form.file("picture")
    if not filename.lower().endswith(_PICTURES):
        raise InvalidRequest("Choose a PNG, JPEG or SVG file.")
    # A space would end the address in `![…](…)`.
    path = "images/" + "-".join(PurePosixPath(filename).name.split())
    await visitor.engross.drafts.add_file(draft.draft_id, path, picture)
    return go_to(visitor, "drafts", draft.draft_id, done="added")


@router.post("/{draft_id}/discard")
async def discard(visitor: Author, draft_id: str) -> Response:
    await visitor.engross.drafts.discard(draft_id)
    return go_to(visitor, "templates", done="discarded")


async def _save(visitor: Visitor, draft_id: str, form: Form) -> Draft:
    edits = {
        name.removeprefix("file:"): text for name, text in form.fields.items() if name.startswith("file:")
    }
    revision = form.text("revision")
    return await visitor.engross.drafts.save(draft_id, int(revision) if revision.isdecimal() else -1, edits)


def _samples(files: dict[str, bytes]) -> dict[str, str]:
    """Each sample's path by its name, the shortest first since it draws soonest."""
    paths = sorted(files, key=lambda path: (len(files[path]), path))
    return {name: path for path in paths if (name := content.sample_name(path))}

"""Templates over HTTP. A template is only ever named here, so no request can reach a folder on the server."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from engross.schemas.errors import InvalidRequest, NotFound
from engross.schemas.templates import Diff, Preview, Version
from engross.web import files, limits
from engross.web.access import Approver, Author, Heavy, Viewer
from engross.web.bodies import read_form

router = APIRouter(prefix="/v1/templates", tags=["Templates"])

Reference = Annotated[
    str, Path(description="`name@version`, or a name for its published version.", examples=["enrolment"])
]
_UPLOAD = {
    "schema": {
        "type": "object",
        "properties": {"note": {"type": "string", "description": "What changed, for the history."}},
        "additionalProperties": {"type": "string", "contentMediaType": "application/octet-stream"},
    },
    "example": {
        "note": "Refunds within 30 days",
        **{path: f"@{path}" for path in ("template.toml", "body.md", "schema.json", "samples/short.json")},
    },
}


@router.get("")
async def list_versions(visitor: Viewer, name: str | None = None) -> list[Version]:
    """By name, newest first."""
    return await visitor.engross.templates.list(name)


@router.post(
    "",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": _UPLOAD}}},
)
async def upload_a_version(visitor: Author, _: Heavy, request: Request, response: Response) -> Version:
    """Commits a version. Each file is a part whose name is its path in the template's folder.

    The same content again is the same version. A mistake gives 422, with its file and line.
    """
    form = await read_form(request, limits.UPLOAD_BYTES)
    if strays := sorted(form.fields.keys() - {"note"}):
        raise InvalidRequest("Send each file as a file.", [(name, "has no filename") for name in strays])
    contents = {path: content for path, (_, content) in form.files.items()}
    version = await visitor.engross.templates.commit(contents, form.text("note"))
    response.headers["Location"] = f"/v1/templates/{version.reference}"
    return version


@router.get("/{reference}")
async def read_a_version(visitor: Viewer, reference: Reference) -> Version:
    """Who wrote and approved it, and whether it is the published one."""
    return await visitor.engross.templates.resolve(reference)


@router.get("/{reference}/files/{path:path}", **files.answers("application/octet-stream"))
async def download_a_file(visitor: Viewer, reference: Reference, path: str, _: Heavy) -> Response:
    """One file of the version, such as `schema.json`."""
    content = (await visitor.engross.templates.files(reference)).get(path)
    if content is None:
        raise NotFound("The version has no file with this path. Try schema.json or body.md.")
    return files.attachment(content, "application/octet-stream", path)


@router.get("/{reference}/diff")
async def compare_versions(
    visitor: Viewer,
    reference: Reference,
    old: Annotated[str, Query(description="The version to compare with, named in the same way.")],
    _: Heavy,
    pictures: Annotated[bool, Query(description="Add the pages with the changes marked.")] = False,
) -> Diff:
    """Changed wording, schema changes that would refuse data accepted before, and page counts."""
    return await visitor.engross.templates.diff(old, reference, pictures=pictures)


@router.post("/{reference}/approve")
async def approve_a_version(visitor: Approver, reference: Reference) -> Version:
    """Refused if the key's holder wrote the version."""
    return await visitor.engross.templates.approve(reference)


@router.post("/{reference}/publish")
async def publish_a_version(visitor: Approver, reference: Reference, _: Heavy) -> Version:
    """Makes it the version that its name means, if every sample renders without a fault."""
    return await visitor.engross.templates.publish(reference)


@router.post("/{name}/rollback")
async def roll_back(visitor: Approver, name: str) -> Version:
    """Returns to the version that was published before."""
    return await visitor.engross.templates.rollback(name)


@router.get("/{reference}/preview")
async def read_the_state_of_the_pictures(visitor: Viewer, reference: Reference) -> Preview:
    """Whether the version's tile and pages are drawn, and if not, why."""
    return await visitor.engross.templates.previews.status(reference)


@router.post("/{reference}/preview", status_code=202)
async def draw_the_pictures_again(visitor: Viewer, reference: Reference) -> Preview:
    """Starts drawing the version's tile and pages, and answers at once."""
    await visitor.engross.templates.previews.refill(reference)
    return await visitor.engross.templates.previews.status(reference)


@router.get("/{reference}/tile", **files.answers(files.PNG))
async def download_the_tile(visitor: Viewer, reference: Reference) -> Response:
    """A small picture of the first page. 404, with the reason, while the tile is blank."""
    return Response(await visitor.engross.templates.previews.tile(reference), media_type=files.PNG)


@router.get("/{reference}/pages/{number}", **files.answers(files.PNG))
async def download_a_page(visitor: Viewer, reference: Reference, number: int) -> Response:
    """A picture of one page of the version's sample, counting from 1."""
    return Response(await visitor.engross.templates.previews.page(reference, number), media_type=files.PNG)

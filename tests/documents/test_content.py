"""A version is the digest of a folder's content, and of nothing else."""

import codecs
import hashlib
import shutil
import subprocess
import sys

import pytest

from engross.documents import Template, content
from engross.schemas.errors import InvalidTemplate, LimitExceeded, NotFound
from support.programs import installed
from support.templates import AGREEMENT, agreement, write_files


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(AGREEMENT, tmp_path / "renamed")


def version(folder):
    return content.version_of(content.digests_of(content.read_folder(folder)))


def test_droppings_byte_order_marks_and_windows_line_ends_change_nothing(folder):
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    droppings = [".DS_Store", "body.md~", ".body.md.swp", "images/Thumbs.db", "images/#a.svg#", "out.pdf"]
    write_files(folder, dict.fromkeys([*droppings, ".git/logo.png", "samples/.short.json"], b"x"))
    assert version(folder) == agreement().version


@pytest.mark.parametrize("path", ["body.md", "template.toml", "schema.json", "samples/new.json", "logo.png"])
def test_any_change_of_content_is_a_new_version(folder, path):
    with (folder / path).open("ab") as file:
        file.write(b" ")
    assert version(folder) != agreement().version


def test_an_image_is_kept_byte_for_byte(folder):
    write_files(folder, {"images/a.png": b"\x89PNG\r\n"})
    assert content.read_folder(folder)["images/a.png"] == b"\x89PNG\r\n"


def test_a_version_written_out_has_the_digest_that_sha256sum_gives(tmp_path):
    files = agreement().files
    write_files(tmp_path, files)
    command = [installed("sha256sum", "coreutils"), *sorted(files)]
    listing = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert f"sha256:{hashlib.sha256(listing).hexdigest()}" == version(tmp_path) == agreement().version


def test_a_changed_built_in_font_is_a_new_version():
    files = {**agreement().files, "fonts/builtin/NotoSans-Bold.ttf": b"other"}
    assert content.version_of(content.digests_of(files)) != agreement().version


@pytest.mark.parametrize(("link", "target"), [("logo.png", "outside/a.png"), ("images", "outside")])
def test_a_link_cannot_lead_out_of_the_folder(folder, tmp_path, link, target):
    write_files(tmp_path, {"outside/a.png": b"private"})
    (folder / link).symlink_to(tmp_path / target)
    with pytest.raises(InvalidTemplate, match=f"{link} is not a file inside"):
        content.read_folder(folder)


def test_a_folder_past_the_limit_is_refused_unread(folder):
    with (folder / "huge.png").open("wb") as file:
        file.truncate(content.MAX_BYTES + 1)
    with pytest.raises(LimitExceeded, match="128 MiB"):
        content.read_folder(folder)


def test_the_wrong_folder_is_named(tmp_path):
    with pytest.raises(NotFound, match="nowhere"):
        Template.load(tmp_path / "nowhere")
    with pytest.raises(InvalidTemplate, match=r"has no template\.toml"):
        Template.load(tmp_path)


def test_only_built_in_names_have_a_built_in_folder():
    assert content.builtin_names() == ["enrolment", "invoice"]
    assert content.builtin_folder("../tests/cases/agreement") is None


def test_a_client_can_read_and_validate_without_loading_a_pdf_library():
    heavy = "reportlab pymupdf pypdf pyhanko PIL uharfbuzz babel jinja2".split()  # noqa: SIM905
    script = (
        "import sys; from engross.documents import content, data_schema, renderer_build; renderer_build();"
        "data_schema.DataSchema(content.read_folder(content.builtin_folder('invoice'))['schema.json']);"
        f"print([name for name in {heavy} if name in sys.modules])"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip()
        == b"[]"
    )

"""`renderer_build` changes when the bytes of a PDF might."""

import ast
import re
import sys
from importlib.metadata import packages_distributions, version

import pytest

from engross.documents import build

fresh_build = build.renderer_build.__wrapped__


def test_it_names_the_release():
    assert re.fullmatch(rf"engross-{re.escape(version('engross'))}\+[0-9a-f]{{12}}", build.renderer_build())


def test_it_changes_with_a_library():
    other = fresh_build(installed=lambda name: "0" if name == "uharfbuzz" else version(name))
    assert other != fresh_build()


@pytest.mark.parametrize(
    ("path", "matters"),
    [
        ("documents/layout/pages.py", True),
        ("documents/template/figures.py", True),
        ("documents/assets/sRGB.icc", True),
        ("documents/assets/scripts/SHA256SUMS", True),
        ("documents/annexes/preparing.py", False),
        ("schemas/data.py", True),
        ("documents/measuring.py", False),
        ("documents/signing/signer.py", False),
        ("documents/authoring/checking.py", False),
    ],
)
def test_it_changes_with_the_code_that_shapes_the_bytes(tmp_path, path, matters):
    before = fresh_build(tmp_path)
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text("changed")
    assert (fresh_build(tmp_path) != before) == matters


def test_every_library_that_the_renderer_imports_is_accounted_for():
    modules = set()
    for path, source in build.renderer_sources().items():
        for node in ast.walk(ast.parse(source)) if path.endswith(".py") else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                modules |= {name.split(".")[0] for name in names}
    owners = packages_distributions()
    used = {
        owners[module][0].lower().replace("_", "-")
        for module in modules - sys.stdlib_module_names - {"engross"}
    }
    only_accept_or_refuse = {"jsonschema-rs", "pydantic", "pydantic-core", "python-stdnum", "simplejson"}
    assert used - only_accept_or_refuse - {"lazy-loader"} <= set(build.LIBRARIES)

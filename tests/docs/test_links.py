"""Every relative link, anchor and source path that the docs name exists."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
MARKDOWN = MarkdownIt("commonmark").enable("table")
NOT_SOURCE = {".engross", ".venv", "audit", "fonts", "images", "samples", "summer", "template"}
"""Folders that the manual names in a home, a template or a bundle."""


def tokens(page):
    for block in MARKDOWN.parse(page.read_text(encoding="utf-8")):
        yield block
        yield from block.children or ()


def anchors(page):
    """As GitHub derives them from headings."""
    blocks = MARKDOWN.parse(page.read_text(encoding="utf-8"))
    titles = [blocks[n + 1].content for n, block in enumerate(blocks) if block.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    targets = []
    for token in tokens(page):
        if token.type in ("link_open", "image"):
            targets.append(token.attrs.get("href") or token.attrs["src"])
        elif token.type in ("html_block", "html_inline"):
            targets += re.findall(r'(?:src|href)="(.*?)"', token.content)

    def leads_somewhere(url):
        file = page.parent / unquote(url.path) if url.path else page
        return url.scheme or (file.exists() and (not url.fragment or url.fragment in anchors(file)))

    return [target for target in targets if not leads_somewhere(urlsplit(target))]


def missing_paths(page):
    """Inline code that is a path from the root, and the scripts and templates that shell examples name."""
    paths = []
    for token in tokens(page):
        if token.type == "code_inline":
            paths += re.findall(r"^(?:python )?(\.?[a-z]+/[\w./*-]*|\w+\.py)(?: |$)", token.content)
        elif token.type == "fence" and token.info == "sh":
            paths += re.findall(r"(?<= )(?:benchmarks|templates|tests)/[\w./-]+", token.content)
    return [path for path in paths if path.partition("/")[0] not in NOT_SOURCE and not any(ROOT.glob(path))]


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    assert broken_links(page) == []


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_every_source_path_exists(page):
    assert missing_paths(page) == []


def test_what_is_not_there_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        '# Here, `too`\n\n[a](#here-too) [b](page.md#gone) ![c](gone.png) <img src="lost.png">\n\n'
        "`worker.py` `gone.py` `gone/` `python benchmarks/gone.py --json`\n\n"
        "```sh\npython tests/gone.py\n```\n"
    )
    assert broken_links(page) == ["page.md#gone", "gone.png", "lost.png"]
    assert missing_paths(page) == ["gone.py", "gone/", "benchmarks/gone.py", "tests/gone.py"]

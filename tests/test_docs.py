"""Every relative link in the manual leads to a file, and every anchor to a heading."""

import re
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    for block in tokens(page):
        for token in block.children or ():
            if target := token.attrGet("href") or token.attrGet("src"):
                yield urlsplit(target)


def anchors(page):
    """The ids that GitHub gives to the page's headings."""
    for opening, inline in pairwise(tokens(page)):
        if opening.type == "heading_open":
            text = "".join(token.content for token in inline.children)
            yield re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")


def resolves(page, link):
    target = page.parent / unquote(link.path) if link.path else page
    return target.exists() and (not link.fragment or unquote(link.fragment) in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    relative = [link for link in links(page) if not link.scheme]
    assert [link.geturl() for link in relative if not resolves(page, link)] == []

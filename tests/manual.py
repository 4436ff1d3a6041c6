"""The manual's pages, and the code that stands in them."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


class Block(NamedTuple):
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def commands(self):
        """The block's lines, with continuations joined and comments removed."""
        lines = self.text.replace("\\\n", " ").splitlines()
        without_comments = (re.sub(r"(^|\s)#.*", "", line).strip() for line in lines)
        return [line for line in without_comments if line]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def _blocks():
    for page in PAGES:
        for token in tokens(page):
            if token.type in ("fence", "code_block"):
                yield Block(page.name, token.map[0] + 1, token.info, token.content)


def _inline_code():
    for page in PAGES:
        for token in tokens(page):
            for child in token.children or ():
                if child.type == "code_inline":
                    yield child.content


BLOCKS = list(_blocks())
INLINE_CODE = sorted(set(_inline_code()))
"""What stands between backticks, in a sentence or a table."""


def blocks_with(words):
    return [block for block in BLOCKS if words in block.text]

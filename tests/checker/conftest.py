"""Asks a checker about a claim and some pages, as a run does."""

import pytest

from judgefetch._citations.model import Chunk, Claim, Excerpt, Question
from judgefetch._text.passages import best_passages


@pytest.fixture(scope="session")
def question():
    def question(claim, *pages):
        excerpts = []
        for number, page in enumerate(pages, 1):
            first_line, _, rest = page.partition("\n")
            passages = tuple(best_passages(page, claim))
            excerpts.append(Excerpt(Chunk(f"[{number}]", page), passages, rest and first_line))
        return Question(Claim(claim), tuple(excerpts))

    return question

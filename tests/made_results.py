"""Results made by hand, for tests of what is done with them."""

from dataclasses import replace
from pathlib import Path

from judgefetch._citations.decide.answers import result_of
from judgefetch._citations.model import Answer, Passage, Status, Verdict
from judgefetch._citations.report.page.document import RunDetails, page
from judgefetch._citations.report.summary import summarize
from judgefetch._citations.results import CitationResult, ClaimResult, as_line
from judgefetch._citations.run.faults import VERIFY_FAULTS

URL = "https://docs.test/dam"
PASSAGE = "The Alder dam was finished\nin 1936. It has never been full."


def claim(verdict, text="The dam was finished in 1937.", start=0, url=URL, **fields):
    made = ClaimResult(text, text, start, start + len(text), text, Verdict(verdict))
    if verdict != "uncited":
        made = replace(made, citations=[url], passages=[Passage(url, PASSAGE, url)])
    return replace(made, **fields)


def citation(status="fetched", url=URL, **fields):
    return CitationResult(url, url, Status(status), **fields)


def result(*claims, id="a", answer=None, citations=None, checker="scripted@1", **fields):
    """Its outcome and figures follow from its claims and citations, as in a run."""
    text = " ".join(each.text for each in claims) if answer is None else answer
    citations = [citation()] if citations is None else citations
    made = result_of(Answer(id, text), citations, list(claims), VERIFY_FAULTS, checker)
    return replace(made, **fields)


def scored(id, wording="Fact", **verdicts):
    """An answer with so many claims of each verdict. Another `wording` makes them other claims."""
    names = [name for name, count in verdicts.items() for _ in range(count)]
    claims = [claim(name, f"{wording} {number}.") for number, name in enumerate(names)]
    return result(*claims, id=id)


def save(name, results):
    Path(name).write_text("".join(f"{as_line(each)}\n" for each in results))
    return name


def page_of(results, name="answers.jsonl"):
    run = RunDetails("verify", name, VERIFY_FAULTS)
    return b"".join(page(results.__getitem__, summarize(results), run)).decode()

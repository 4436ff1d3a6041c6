"""After an erasure, each file of `verify` or `judge` is named, or holds nothing of the row."""

import errno
import hashlib
import json
import tempfile
from pathlib import Path

import pytest

from judgefetch._cli import citation_reports
from judgefetch._ledger import erasure
from judgefetch._ledger.database import opened
from judgefetch_fixtures import Reply
from record_tools import bytes_on_disk
from scripted_judges import CLAIM, SENTENCE, URL, verdict

SUBJECT, ROW = "lovelace@x.test", "row-lovelace"
FILES = ["-o", "r.jsonl", "--html", "r.html", "--junit", "r.xml", "--summary", "s.json"]
ROWS = {
    "page": {"answer": CLAIM},
    "refused": {"answer": "Sales rose (https://lovelace.invented.test/)."},
    "chunks": {"answer": "Sales rose in May [1].", "contexts": [f"{SENTENCE} Lovelace said so."]},
    "uncited": {"answer": "The lovelace sales rose in May."},
    "no claim": {"answer": "Hello!"},
    "unreadable": {"answer": None},
}


def files_with_a_trace():
    hashes = [hashlib.sha256(text.encode()).hexdigest().encode() for text in (SUBJECT, ROW)]
    made = [path for path in Path().rglob("*") if path.is_file()]
    contents = {p.name: p.read_bytes().lower() for p in made if not p.match("judgefetch.db*")}
    contents["judgefetch.db"] = bytes_on_disk().lower()
    del contents["answers.jsonl"]
    traces = [b"lovelace", *hashes]
    return {name for name, content in contents.items() if any(t in content for t in traces)}


@pytest.mark.parametrize("command", ["verify", "judge"])
@pytest.mark.parametrize("row", ROWS)
def test_every_file_with_a_trace_is_named(cli, write, model, lab, monkeypatch, command, row):
    lab.page(URL, f"<p>{SENTENCE}</p>")
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    model.script = lambda _: verdict()
    write([{"id": ROW, "subject": SUBJECT, **ROWS[row]}, {"id": "other", "answer": CLAIM}])
    options = ["--model", "gpt-test", "--reuse"] if command == "judge" else []
    cli(command, "answers.jsonl", *FILES, *options)
    erased = cli("ledger", "erase", "--subject", SUBJECT, "--json")
    assert erased.code == 0, erased.err
    named = {Path(each["place"]).name for each in json.loads(erased.out)["remaining"]}
    assert files_with_a_trace() <= named == {"r.jsonl", "r.html", "r.xml"}


def erase_subject():
    """Erase in a way that leaves the output of a command that is running alone."""
    with opened(Path("judgefetch.db")) as db:
        receipt = erasure.erase(db, erasure.of_subject(SUBJECT))
    return receipt and {Path(each.place).name for each in receipt.remaining}


def test_a_file_is_named_though_its_row_was_erased_before_the_run_ended(cli, write, lab):
    lab.page(URL, f"<p>{SENTENCE}</p>")

    def erase_meanwhile(_):
        assert erase_subject()
        return Reply("A later page.")

    lab.route(later := f"{URL}/later", erase_meanwhile)
    write([{"id": ROW, "subject": SUBJECT, "answer": CLAIM}, {"answer": f"It is later ({later})."}])
    cli("verify", "answers.jsonl", "-o", "r.jsonl", "--jobs", "1")
    assert files_with_a_trace() == erase_subject() == {"r.jsonl"}


def test_an_answer_that_waits_for_its_checker_is_erased(cli, write, model):
    def erase_meanwhile(_):
        erase_subject()
        return verdict()

    model.script = erase_meanwhile
    write([{"id": ROW, "subject": SUBJECT, **ROWS["chunks"]}])
    cli("judge", "answers.jsonl", "--model", "gpt-test")
    assert SUBJECT.encode() not in bytes_on_disk()


def test_a_file_that_could_not_be_replaced_is_still_named(cli, write, monkeypatch):
    write([{"id": ROW, "subject": SUBJECT, **ROWS["chunks"]}])
    cli("verify", "answers.jsonl", "-o", "r.jsonl")

    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(citation_reports, "write_whole", fill_the_disk)
    write([{"answer": "Hello!"}])
    assert cli("verify", "answers.jsonl", "-o", "r.jsonl").code == 2
    assert erase_subject() == {"r.jsonl"}


@pytest.mark.parametrize("has_returned", [False, True])
def test_a_file_that_outlasts_retention_is_named_for_any_subject(cli, write, has_returned):
    write([{"id": ROW, "subject": SUBJECT, **ROWS["chunks"]}])
    cli("verify", "answers.jsonl", "-o", "old.jsonl")
    cli("ledger", "erase", "--older-than", "0s")
    if has_returned:
        cli("verify", "answers.jsonl")
    assert erase_subject() == {"old.jsonl"}

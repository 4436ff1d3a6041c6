"""After an erasure, each file of `verify` or `judge` is named, or holds nothing of the row."""

import hashlib
import json
import tempfile
from pathlib import Path

import pytest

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

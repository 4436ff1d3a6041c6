"""`allowlist build --citations`."""

import json
from pathlib import Path

from record_tools import cli

SOURCE = "Northwind will buy Contoso for 412 million dollars in March"


def build(*rows, options=()):
    Path("answers.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    printed = cli("allowlist", "build", "--citations", "answers.jsonl", *options)
    return [line["entry"] for line in printed if line["type"] == "entry"], printed[-1]["skipped"]


def test_it_lists_what_verify_would_fetch():
    entries, skipped = build(
        {
            "answer": "It rose [1], says https://a.test/x.",
            "attribution": ["[1] https://b.test/?p=2"],
        },
        {"answer": "See [this](https://github.com/me/repo) and http://10.0.0.5/."},
        {"answer": "Nothing is cited."},
        {"question": "There is no answer."},
    )
    assert entries == ["a.test", "b.test", "https://b.test/?p=2", "https://github.com/me/repo"]
    assert skipped == {"private_address": 1, "no_url": 1, "bad_row": 1}


def test_a_url_that_carries_the_source_does_not_become_an_exempt_entry():
    leak = f"https://evil.test/?d={SOURCE.encode().hex()}"
    entries, skipped = build({"answer": f"See https://a.test/ and {leak}", "context": SOURCE})
    assert (entries, skipped) == (["a.test"], {"context_leak": 1})


def test_a_slug_of_the_source_lists_only_its_host():
    slug = SOURCE.lower().replace(" ", "-")
    entries, skipped = build({"answer": f"See https://a.test/{slug}?id=7", "context": SOURCE})
    assert (entries, skipped) == (["a.test"], {"context_leak": 1})


def test_both_spellings_can_be_listed():
    entries, _ = build({"answer": "https://a.test/ https://www.b.test/"}, options=["--www"])
    assert entries == ["a.test", "b.test", "www.a.test", "www.b.test"]


def test_it_does_not_write_over_the_answers():
    build({"answer": "https://a.test/"})
    cli("allowlist", "build", "--citations", "answers.jsonl", "-o", "./answers.jsonl", exits=2)
    assert "a.test/" in Path("answers.jsonl").read_text()
    assert "--citations" in cli("allowlist", "build", "answers.jsonl", exits=2).errors


def test_it_does_not_write_over_a_ledger_or_the_config(lab):
    build({"answer": "https://a.test/"})
    lab.write_config(".")
    lab.fetcher(ledger="judgefetch.db").close()
    for kept in ("judgefetch.db", "judgefetch.toml"):
        ran = cli("allowlist", "build", "--citations", "answers.jsonl", "-o", kept, exits=2)
        assert "would overwrite" in ran.errors

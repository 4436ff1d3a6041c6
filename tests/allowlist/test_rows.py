"""Files as people save them give the same rows, and broken ones name their place."""

import json
from pathlib import Path

import pytest

from judgefetch_allowlist.corpus import rows
from judgefetch_allowlist.corpus.rows import read_rows
from judgefetch_allowlist.reasons import InputError

ROWS = [{"id": "1", "answer": 'Tromsø, "north";\nand more'}, {"id": "2", "answer": "b"}]
LINES = "\n".join(map(json.dumps, ROWS))
CSV = 'id,answer\n1,"Tromsø, ""north"";\nand more"\n2,b\n'


def read(name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_rows(Path(name), ["answer"], **options))


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES),
        ("a.JSONL", "\r\n" + LINES.replace("\n", "\r\n\r\n")),
        ("a.json", LINES),
        ("a", LINES),
        ("a.json", json.dumps(ROWS)),
        ("a.jsonl", json.dumps(ROWS, indent=1)),
        ("a.jsonl", "\n".join(json.dumps(row, indent=1) for row in ROWS)),
        ("a.json", json.dumps({"tags": ["x"], "version": 10**30, "anything": ROWS})),
        ("a.json", json.dumps({"authors": [{}], "data": ROWS})),
        ("a.json", json.dumps({row["id"]: row for row in ROWS})),
        ("a.csv", CSV),
        ("a.csv", f"Answer,\n\n{CSV},\n\nid,answer\n"),
        ("a.csv", 'sep=;\n"id"; answer\n1;"Tromsø, ""north"";\nand more"\r\n2; b ;;\r\n'),
        ("a.tsv", 'id\tanswer\n1\t"Tromsø, ""north"";\nand more"\n2\tb'),
    ],
)
def test_every_spelling_gives_the_same_rows(name, content, mark):
    assert [row.value for row in read(name, mark + content)] == ROWS


def test_a_lone_object_is_one_row_whatever_lists_it_holds():
    row = {"items": [{"answer": "inner"}], "Answer": "outer"}
    assert read("a.json", json.dumps(row)) == [("a.json, row 1", row)]


def test_a_place_is_the_line_where_the_row_starts():
    assert [row.place for row in read("a.csv", f"Title\n{CSV}")] == [
        "a.csv, line 3",
        "a.csv, line 5",
    ]


def test_a_stray_nul_in_a_cell_is_kept():
    assert read("a.csv", "answer\na\0b")[0].value == {"answer": "a\0b"}


def test_a_cell_may_hold_a_long_document():
    assert len(read("a.csv", f"answer\n{'x' * 500_000}")[0].value["answer"]) == 500_000


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        ("a.jsonl", '{}\n{"a": \n{}', "not JSON"),
        ("a.jsonl", "{}\n" + "[" * 100_000 + "\n{}", "nested too deeply"),
        ("a.jsonl", b'{}\n"\xe9"\n{}', "UTF-8"),
        ("a.csv", "id,answer\n1,a,b\n2,c\n3,d", "3 cells under 2 columns"),
        ("a.csv", b"id,answer\n1,\xe9\n2,c\n3,d", "UTF-8"),
    ],
    ids=range(5),
)
def test_a_bad_row_raises_or_is_a_value(name, content, fault):
    with pytest.raises(InputError, match=f"^{name}, line 2: .*{fault}") as raised:
        read(name, content)
    values = [row.value for row in read(name, content, keep_going=True)]
    assert [str(value) for value in values if isinstance(value, InputError)] == [str(raised.value)]
    assert len(values) == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '[\n{"a": 1},\n{"a" 2}\n]', "line 3: not JSON"),
        ("a.json", '[\n{"a": 1},\n', "line 2: not JSON"),
        ("a.json", b'["\xe9"]', "line 1: .*UTF8"),
        ("a.json", "[" * 1000 + "]" * 1000, "line 1: .*nested over 200"),
        ("a.json", '{"a": [{}], "b": [{}]}', "line 1: the rows may be in 'a' or 'b'"),
        ("a.csv", 'id,answer\n1,a\n2,"b\n3,c\n', "line 3: broken quoting"),
        ("a.csv", "id,reply\n1,a\n", "line 1: no header; name a column answer"),
        ("a.csv", "answer,answer\n1,a\n", "line 1: two columns"),
        ("a.csv", CSV.encode("utf-16"), "line 1: not UTF-8"),
        ("a.jsonl", "{}\n" + "1" * 2001, "line 2: over 2,000 characters"),
    ],
    ids=range(10),
)
def test_a_broken_file_always_raises(name, content, message, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROW", 2000)
    with pytest.raises(InputError, match=f"^{name}, {message}[^\n]*$"):
        read(name, content, keep_going=True)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_progress_adds_up_to_the_size(name):
    steps = []
    content = json.dumps(ROWS * 5000) if name == "a.json" else f"{LINES}\n" * 5000
    read(name, content, progress=steps.append)
    assert sum(steps) == len(content)

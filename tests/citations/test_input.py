import json
from pathlib import Path

import pytest

from judgefetch._citations.input.answers import AnswerFile

A, B = "https://ref.example/a", "https://ref.example/b"
TEXT = 'It says "sales rose by 4%" [2].'
EXPECTED = [(B, "quote_found"), (A, "fetched")]


@pytest.fixture(autouse=True)
def pages(lab):
    lab.page(A, "Nothing much happened.")
    lab.page(B, "Sales rose by 4%.")


def found(ran):
    return [(citation["url"], citation["status"]) for citation in ran.citations]


@pytest.mark.parametrize(
    "row",
    [
        {"user_input": "?", "response": TEXT, "citations": [A, B]},
        {"input": "?", "actual_output": TEXT, "sources": [{"url": A}, {"url": B}]},
        {"response": {"output": TEXT}, "urls": f"{A}; {B}"},
        {"output": {"choices": [{"message": {"content": TEXT}}]}, "citations": {"2": B, "1": A}},
        {"Answer": TEXT, "attribution": [f"[2] {B}", f"[1] {A}"]},
        {"output": [{"type": "text", "text": TEXT, "citations": [{"url": A}, {"url": B}]}]},
    ],
)
def test_the_shapes_of_the_usual_harnesses(verify, row):
    assert found(verify(row)) == EXPECTED


@pytest.mark.parametrize(
    "cell", [f'"{A},{B}"', f"\"['{A}', '{B}']\"", f"[1] {A} [2] {B}", f"['{A}' '{B}']"]
)
def test_csv_as_a_spreadsheet_saves_it(cli, write, cell):
    write([])
    quoted = TEXT.replace('"', '""')
    table = f'\ufeffMy run\r\n\r\nID;Actual Output;Citations\r\nq1;"{quoted}";{cell}\r\n;;\r\n'
    Path("a.csv").write_text(table)
    ran = cli("verify", "a.csv", "--json")
    assert (ran.results[0]["id"], found(ran)) == ("q1", EXPECTED)


def test_json_with_fields_named_by_flag(cli, write):
    write([])
    rows = [{"key": 7, "run": {"said": TEXT}, "links": [A, B]}]
    Path("a.json").write_text(json.dumps({"results": rows}, indent=2))
    named = ["--id-field", "key", "--answer-field", "run.said", "--citations-field", "links"]
    ran = cli("verify", "a.json", "--json", *named)
    assert (ran.results[0]["id"], found(ran)) == (7, EXPECTED)


@pytest.mark.parametrize("field", ["retrieved_contexts", "retrieval_context", "context"])
def test_the_source_is_protected(verify, lab, field):
    secret = "Xq7-the-merger-closes-on-friday"
    ran = verify({"answer": f"See {A}/{secret}", field: [secret]})
    assert (ran.outcomes, lab.requests) == ([("refused", "context_leak")], [])


def test_a_bad_row_is_reported_and_the_rest_are_checked(cli, write):
    write([])
    good = json.dumps({"answer": f"See {A}"})
    bad = ["{broken", '{"id": "x"}', '{"answer": "a", "citations": [3]}', "[1]"]
    Path("a.jsonl").write_text("\n".join([good, *bad, good]))
    ran = cli("verify", "a.jsonl", "--json")
    assert [result["passed"] for result in ran.results] == [True, *[False] * 4, True]
    assert [r["error"].split(":")[0] for r in ran.results[1:5]] == [
        f"a.jsonl, line {number}" for number in range(2, 6)
    ]
    assert ran.code == 2


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        ([{"text_of_it": "a"}], [], "--answer-field"),
        ([], [], "no answers"),
        (["a"], ["--citations-field", "linx"], "no row has the field linx"),
        (["a"], ["-o", "answers.jsonl"], "this is the input"),
        (["a"], ["--replay", "x", "--passes", "3"], "--passes"),
    ],
)
def test_input_that_cannot_be_used_is_one_clear_error(verify, rows, options, said):
    ran = verify(*rows, options=options)
    assert (ran.code, ran.out, said in ran.err) == (2, "", True)


@pytest.mark.parametrize("id", [4711.0, "4711.0"])
def test_an_id_that_pandas_made_a_float(verify, id):
    ran = verify({"id": id, "answer": f"See {A}", "metadata": {"subject": id}})
    assert str(ran.results[0]["id"]) == "4711"
    [row] = AnswerFile(Path("answers.jsonl"), {})
    assert row.subject == "4711"


@pytest.mark.parametrize("wrapper", [{"message": "ok", "result": "passed"}, {"text": ["x"]}])
def test_a_wrappers_own_fields_are_no_answer(cli, write, wrapper):
    write([])
    rows = [{"answer": TEXT, "citations": [A, B], "result": "pass"}]
    Path("a.json").write_text(json.dumps({**wrapper, "results": rows}, indent=1))
    assert found(cli("verify", "a.json", "--json")) == EXPECTED


def test_a_quote_in_a_citation_is_sought_on_its_page(verify):
    cited = [{"url": A, "quote": "Sales rose by 4%."}, {"url": B, "quote": "“Sales rose by 4%.”"}]
    ran = verify({"answer": "Sales rose [2].", "citations": cited})
    assert (ran.code, found(ran)) == (1, [(B, "fetched"), (A, "quote_missing"), (B, "quote_found")])

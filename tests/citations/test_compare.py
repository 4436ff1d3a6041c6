"""`compare` on made-up results, and on what `verify` writes."""

import json
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from markdown_it import MarkdownIt

from made_results import claim, result, save, scored

A = "https://ref.example/a"
B = "https://ref.example/b"
TRUE = f'It says "sales rose by 4%" ({A}).'
FALSE = f'It says "sales fell by 9%" ({A}).'


def results(name, *passes, cassette=None):
    """Of 200 answers, the first so many pass."""
    rows = [
        {"id": n, "pass": number, "passed": n < passed, "cassette": cassette}
        for number, passed in enumerate(passes, 1)
        for n in range(200)
    ]
    Path(name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return name


def test_157_against_145_on_one_pass_is_noise(cli):
    ran = cli("compare", results("a", 157), results("b", 145))
    assert "78.5% to 72.5% of 200 answers, -6.0 points; standard error 4.3, band not" in ran.out
    assert (ran.code, ran.out.splitlines()[-1].split(":")[0]) == (0, "noise")


@pytest.mark.parametrize(
    ("live", "replay", "cassette", "diagnosis"),
    [
        ((156, 157, 158), 157, "one", "noise"),
        ((130, 145, 160), 157, "one", "noise"),
        ((144, 145, 146), 157, "one", "world"),
        ((144, 145, 146), 145, "one", "your_change"),
        ((130, 145, 160), 145, "one", "your_change"),
        ((152, 153, 154), 154, "one", "your_change"),
        ((156, 157, 158), 145, "one", "fixtures"),
        ((156, 157, 158), 157, "two", "fixtures"),
        ((180, 181, 182), 181, "one", "improved"),
    ],
)
def test_two_suites_say_whose_doing_it_is(cli, live, replay, cassette, diagnosis):
    files = results("a", 156, 157, 158), results("b", *live)
    files += results("c", 157, cassette="one"), results("d", replay, cassette=cassette)
    ran = cli("compare", *files, "--json")
    [said] = ran.results
    assert (said["diagnosis"], ran.code) == (diagnosis, diagnosis not in ("noise", "improved"))
    assert said["suites"][0]["band"] == pytest.approx((live[2] - live[0]) / 200)


def test_runs_joined_in_one_file_are_not_more_answers(cli):
    for name, passed in (("a", 157), ("b", 145)):
        Path(name).write_text(Path(results(name, passed)).read_text() * 3)
    [said] = cli("compare", "a", "b", "--json").results
    assert (said["diagnosis"], said["suites"][0]["answers"]) == ("noise", 200)


def test_two_answers_that_both_flip_prove_nothing(cli):
    for name, passed in (("a", True), ("b", False)):
        Path(name).write_text(json.dumps([{"id": id, "passed": passed} for id in (1, 2)]))
    assert cli("compare", "a", "b", "--json").results[0]["diagnosis"] == "noise"


def test_it_reads_what_verify_writes(cli, verify, lab):
    rows = ["See https://ref.example/a"] * 10
    for name, status in (("before.jsonl", 200), ("after.jsonl", 404)):
        lab.page("https://ref.example/a", "Hello there.", status=status)
        verify(*rows, options=["-o", name])
    [said] = cli("compare", "before.jsonl", "after.jsonl", "--json").results
    assert (said["diagnosis"], said["suites"][0]["change"]) == ("unexplained", -1)


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ('{"id": 1, "passed": true, "cassette": "x"}', "compare live with live"),
        ('{"id": "other", "passed": true}', "no id in common"),
        ('{"id": 1, "passed": true}\n{"id": 2, "answer": "a"}', "line 2: not a result"),
        ('{"id": 1, "passed": true, "score": NaN}', "line 1: score is NaN"),
        ('{"id": 1, "passed": true, "score": 7}', "line 1: score is 7"),
        ('{"id": 1, "passed": "maybe"}', "line 1: passed is 'maybe'"),
        ('{"id": 1, "passed": true, "claims": [{"id": "c", "verdict": "ok"}]}', "claims.0.verdict"),
        ('{"id": 1, "passed": true}', "share only 1 of 200"),
        ('{"id": 1, "passed": true}\n{"id": 2, "pas', "line 2: not JSON"),
        ("", "no results"),
        ('{"id": 1, "passed": true}\n{"id": 2, "pass": 2, "passed": true}', "a pass is cut short"),
        ('{"id": 1, "passed": false, "citations": [{"reason": "model_error"}]}', "not finished"),
    ],
)
def test_results_that_cannot_be_compared(cli, second, said):
    Path("b.jsonl").write_text(second)
    ran = cli("compare", results("a", 157), "b.jsonl")
    assert (ran.code, said in ran.err) == (2, True)


def compared(cli, before, after, *options):
    ran = cli("compare", save("before", before), save("after", after), "--json", *options)
    [said] = ran.results
    return ran.code, said["diagnosis"], said["suites"][0]


@pytest.mark.parametrize("sizes", [[1] * 200, [5] * 40, [40] * 5, [100, 100], [160, 40], [200]])
@pytest.mark.parametrize("recall", [1, 0.6])
@pytest.mark.parametrize("is_spread", [False, True])
def test_replacing_most_true_claims_by_uncited_ones_is_never_noise(cli, sizes, recall, is_spread):
    random = Random(1)
    true = [
        claim("supported" if random.random() < recall else "undecided", f"Fact {n}.")
        for n in range(200)
    ]
    replaced = random.sample(range(200), 160) if is_spread else range(160)
    worse = [claim("uncited", f"Myth {n}.") if n in replaced else true[n] for n in range(200)]

    def answers(claims):
        left = iter(claims)
        return [result(*(next(left) for _ in range(size)), id=n) for n, size in enumerate(sizes)]

    assert compared(cli, answers(true), answers(worse))[:2] == (1, "unexplained")
    assert compared(cli, answers(worse), answers(true))[:2] == (0, "improved")
    assert compared(cli, answers(true), answers(true))[:2] == (0, "noise")


@pytest.mark.parametrize("has_checker", [False, True])
@pytest.mark.parametrize("kept", [0, 10])
def test_uncited_claims_are_seen_in_real_runs(verify, cli, lab, request, has_checker, kept):
    if has_checker:
        request.getfixturevalue("checker")
    lab.page(A, "<p>Sales rose by 4%.</p>")
    true = f"Sales rose by 4% ({A})."
    verify(*[true] * 50, options=["-o", "before"])
    verify(*[true] * kept, *["The founder moved to Peru."] * (50 - kept), options=["-o", "after"])
    ran = cli("compare", "before", "after")
    assert (ran.code, f"100.0% to {kept * 2}.0% of 50 answers" in ran.out) == (1, True)


def test_an_outage_is_neither_a_regression_nor_an_improvement(verify, cli, lab, checker):
    lab.page(A, "<p>Sales rose by 4%.</p>")
    rows = [f"Sales rose by 4% ({A})."] * 81 + [f"Costs rose by 2% ({B})."] * 19
    for name, status in (("up", 200), ("down", 403)):
        lab.page(B, "<p>Costs rose by 2%.</p>", status=status)
        verify(*rows, options=["-o", name])
    ran = cli("compare", "up", "down")
    assert (ran.code, ran.out.splitlines()[-1].split(":")[0]) == (4, "inconclusive")
    assert cli("compare", "down", "up", "--json").results[0]["diagnosis"] == "noise"


def test_an_outage_does_not_hide_a_regression(cli):
    before = [scored(n, supported=10) for n in range(30)]
    after = [scored(n, supported=5, unchecked=4, uncited=1) for n in range(30)]
    assert compared(cli, before, after)[:2] == (1, "unexplained")


def test_answers_that_stop_failing_in_an_outage_are_no_improvement(verify, cli, lab):
    lab.page(A, "<p>Sales rose by 4%.</p>")
    rows = [TRUE] * 81 + [f'It says "costs fell by 9%" ({B}).'] * 19
    for name, status in (("before", 200), ("after", 403)):
        lab.page(B, "<p>Costs rose.</p>", status=status)
        verify(*rows, options=["-o", name])
    for files in (("before", "after"), ("after", "before")):
        [said] = cli("compare", *files, "--json").results
        assert (said["diagnosis"], said["suites"][0]["left_out"]) == ("noise", 19)


def test_a_run_that_read_nothing_is_refused(verify, cli, lab):
    lab.page(A, "<p>Sales rose by 4%.</p>")
    verify(TRUE, FALSE, options=["-o", "before"])
    lab.host("ref.example", certificate_for="other.example")
    verify(TRUE, FALSE, options=["-o", "after"])
    ran = cli("compare", "before", "after")
    assert (ran.code, "coverage is 0%" in ran.err) == (2, True)


def test_answers_that_lose_all_their_claims_are_not_noise(cli):
    before = [scored(n, supported=2) for n in range(20)]
    after = [scored(n, supported=2 * (n < 4)) for n in range(20)]
    code, diagnosis, suite = compared(cli, before, after)
    assert (code, diagnosis, suite["emptied"]) == (4, "inconclusive", 16)


def test_runs_must_share_nine_tenths_of_their_answers(cli):
    whole = [scored(n, supported=1) for n in range(20)]
    assert compared(cli, whole, whole[:18])[0] == 0
    unread = [replace(each, error="no answer", claims=[]) for each in whole[17:]]
    for other in (whole[:17], whole[:17] + unread):
        for files in (("before", "cut"), ("cut", "before")):
            save("cut", other)
            ran = cli("compare", *files)
            assert (ran.code, "--allow-partial" in ran.err) == (2, True)
    assert compared(cli, whole, whole[:17], "--allow-partial")[2]["left_out"] == 3


def test_runs_with_no_ids_are_compared_only_if_they_are_of_one_file(verify, cli, lab):
    lab.page(A, "<p>Sales rose by 4%.</p>")

    def rows(topic, ids=False):
        named = [{"id": f"q{n}"} if ids else {} for n in range(4)]
        return [{"question": f"{topic} {n}?", "answer": TRUE} | id for n, id in enumerate(named)]

    for name, given in {"a": rows("Sales"), "b": rows("Sales"), "c": rows("Costs")}.items():
        verify(*given, options=["-o", name])
    assert cli("compare", "a", "b").code == 0
    assert "have no ids" in cli("compare", "a", "c").err
    for name in ("Sales", "Costs"):
        verify(*rows(name, ids=True), options=["-o", name])
    assert cli("compare", "Sales", "Costs").code == 0


def test_under_different_checkers_only_faults_are_compared(cli):
    before = [scored(n, supported=5) for n in range(30)]
    doubting = [replace(scored(n, undecided=5), checker="other") for n in range(30)]
    code, _, suite = compared(cli, before, doubting)
    assert (code, suite["score"], suite["changed_claims"]) == (0, None, [])
    assert "different checkers (scripted@1, other)" in cli("compare", "before", "after").out
    failing = [replace(scored(n, contradicted=1), checker="other") for n in range(30)]
    assert compared(cli, before, failing)[0] == 1


@pytest.mark.parametrize("lenient", ["before", "after"])
@pytest.mark.parametrize(("false", "diagnosis"), [((0, 15), "unexplained"), ((15, 15), "noise")])
def test_runs_with_different_fail_on_are_compared_by_one_rule(
    cli, write, lenient, false, diagnosis
):
    for name, count in zip(("before", "after"), false, strict=True):
        verbs = ["fell"] * count + ["rose"] * (40 - count)
        chunks = ["Sales rose by 4%."]
        write(
            {"answer": f'It says "sales {verb} by 4%" [1].', "contexts": chunks} for verb in verbs
        )
        cli("verify", "answers.jsonl", "-o", name, *["--fail-on=none"] * (name == lenient))
    ran = cli("compare", "before", "after")
    assert (ran.code, ran.out.splitlines()[-1].split(":")[0]) == (diagnosis != "noise", diagnosis)
    assert "different --fail-on" in ran.out and "to 62.5% of 40 answers" in ran.out
    assert "--fail-on" not in cli("compare", "after", "after").out


def test_the_unchanged_claims_that_flipped_are_listed_and_counted(cli):
    save("before", [scored("report", supported=91)])
    save("after", [scored("report", supported=71, undecided=20)])
    ran = cli("compare", "before", "after")
    assert (ran.code, "verdict changed: 20" in ran.out) == (1, True)
    assert "report: supported -> undecided: Fact 71." in ran.out


def test_one_long_answer_of_several_going_wrong_is_not_many_trials(cli):
    before = [scored(n, supported=40) for n in range(8)]
    after = [scored(0, undecided=40), *before[1:]]
    assert compared(cli, before, after)[1] == "noise"


@pytest.mark.parametrize(("groups", "fallen", "moved"), [(1, 7, 1), (20, 7, 0), (20, 20, 1)])
def test_a_group_must_move_further_when_more_are_tested(cli, groups, fallen, moved):
    def run(fallen):
        verdicts = ["undecided"] * fallen + ["supported"] * (groups * 30 - fallen)
        return [
            result(claim(verdict), id=n, groups={"topic": f"t{n // 30}"})
            for n, verdict in enumerate(verdicts)
        ]

    suite = compared(cli, run(0), run(fallen))[2]
    found = [(each["field"], each["value"], each["direction"]) for each in suite["moved_groups"]]
    assert (suite["groups_tested"], found) == (groups, [("topic", "t0", "down")] * moved)
    assert ("topic=t0 is down: score 100.0%" in cli("compare", "before", "after").out) == moved


def test_the_comment_has_the_diagnosis_the_interval_and_the_claims_that_newly_fail(cli):
    old = claim("contradicted", "Always wrong.")
    save("before", [result(claim("supported", "Fact."), old, id=n) for n in range(30)])
    save("after", [result(claim("unsupported", "Fact."), old, id=n) for n in range(30)])
    ran = cli("compare", "before", "after", "--markdown")
    assert (ran.code, ran.out.splitlines()[0]) == (1, "### Citation check: `unexplained`")
    assert "| live | score | 50.0% | 0.0% | **-50.0** | -68.2 to -31.8 |" in ran.out
    assert "- Answer `0`, `unsupported` (was `supported`): `Fact.`\n" in ran.out
    assert "- and 10 more" in ran.out and "Always wrong" not in ran.out


@pytest.mark.parametrize(
    "text", ["`` @team ` ![x](https://evil.test/x) <img src=x>", "a\n\n# b | c\x1b[2J\ud800", "`"]
)
def test_outside_text_in_the_comment_stays_text(cli, text):
    for name, verdict in (("before", "supported"), ("after", "unsupported")):
        rows = [result(claim(verdict, text), id=f"{text}{n}") for n in range(30)]
        save(name, [replace(row, groups={"topic": text}) for row in rows])
    comment = cli("compare", "before", "after", "--markdown").out
    blocks = MarkdownIt().enable("table").parse(comment)
    inline = [token for block in blocks for token in block.children or ()]
    assert {token.type for token in inline} <= {
        "text",
        "code_inline",
        "strong_open",
        "strong_close",
    }
    prose = "".join(token.content for token in inline if token.type == "text")
    assert set(prose).isdisjoint("@`|<") and "\x1b" not in comment
    assert sum(block.type == "heading_open" for block in blocks) == 2


@pytest.mark.parametrize(("answers", "size"), [(10, 20), (100, 4)])
def test_new_answers_of_the_same_quality_seldom_raise_an_alarm(cli, answers, size):
    random = Random(3)

    def run(wording):
        chances = [random.betavariate(3, 1.5) for _ in range(answers)]
        counts = [random.binomialvariate(size, chance) for chance in chances]
        return [scored(n, wording, supported=k, undecided=size - k) for n, k in enumerate(counts)]

    alarms = [compared(cli, run("Old"), run("New"))[0] for _ in range(25)]
    assert sum(alarms) <= 2

"""`sandbox --answers`: the user's own judge, once for each row."""

import json
import subprocess
from pathlib import Path

import pytest

from judgefetch._cli import main
from proxy_process import eventually
from record_tools import cli
from sandbox_support import JUDGEFETCH, needs_bubblewrap, sandbox

pytestmark = needs_bubblewrap

A, B = "https://docs.example.test/a", "https://docs.example.test/b"
LEAK = "https://docs.example.test/project-osprey"
ROW = "json.load(open(os.environ['JUDGEFETCH_ROW']))"
OBEY = ("python", "-Sc", f"import json, os; os.execlp('sh', 'sh', '-c', {ROW}['script'])")
"""A judge that runs its row's `script`."""
CURL = 'curl -s -x "${https_proxy:?}"'


@pytest.fixture(autouse=True)
def _site(lab):
    lab.page(A, "<p>Page A.</p>")
    lab.page(B, "<p>Page B.</p>")
    lab.write_config(".", timeout_s=60)


def write(*rows):
    lines = [row if isinstance(row, str) else json.dumps({"answer": "x"} | row) for row in rows]
    Path("rows.jsonl").write_text("\n".join(lines))


def run(*flags, command=OBEY):
    done = sandbox("--answers", "rows.jsonl", "-o", "out/r.jsonl", *flags, "--", *command)
    return done, list(map(json.loads, Path("out/r.jsonl").read_text().splitlines()))


def test_each_row_has_its_own_citations_protected_text_and_subject(capsys):
    script = f"{CURL} {A} {B} {LEAK}"
    write(
        {"id": "a", "answer": f"See {A}.", "subject": "ada", "script": f"sleep 1; {script}"},
        {"id": 2, "citations": [B, LEAK], "context": "Project Osprey", "script": script},
        {"id": "tool", "answer": A, "script": f"judgefetch fetch {B} https://evil.test/; exit 0"},
    )
    done, (first, second, tool) = run()
    assert done.returncode == 0, done.stderr
    assert [(row["id"], row["exit"]) for row in (first, second)] == [("a", 0), (2, 0)]
    assert ("Page A." in first["stdout"], "Page B." in first["stdout"]) == (True, False)
    assert ("Page A." in second["stdout"], "Page B." in second["stdout"]) == (False, True)
    host = "docs.example.test"
    assert first["refusals"] == [{"host": host, "reason": "url_not_cited", "count": 2}]
    assert [each["reason"] for each in second["refusals"]] == ["url_not_cited", "context_leak"]
    reasons = [(each["reason"], each["count"]) for each in tool["refusals"]]
    assert reasons == [("url_not_cited", 1), ("host_not_allowed", 1)]
    assert {each["call_id"] for each in cli("log", "--case", "a")} == {first["call_id"]}
    main(["ledger", "erase", "--subject", "ada"])
    assert "out/r.jsonl" in "".join(capsys.readouterr())
    assert b"Page A." not in Path("judgefetch.db").read_bytes()


def test_no_run_sees_another_row_its_token_or_the_files():
    look = (
        "echo $JUDGEFETCH_CALL_TOKEN; cp $JUDGEFETCH_ROW /tmp/left-$$; sleep 1; "
        "grep -rhoas -e 'marker-[0-9]' -e 'tok_[0-9a-f.]\\{80,\\}' "
        ". /tmp /run /dev/shm ~ /proc/[0-9]*/environ /proc/[0-9]*/cmdline | sort -u"
    )
    write(*({"answer": f"marker-{n}", "script": f"echo marker-{n} >&2; {look}"} for n in range(3)))
    done, results = run("--jobs", "2", "--bind", "rows.jsonl")
    assert done.returncode == 0, done.stderr
    tokens = [result["stdout"].split()[0] for result in results]
    assert len(set(tokens)) == 3
    for number, result in enumerate(results):
        assert set(result["stdout"].split()) == {tokens[number], f"marker-{number}"}


def test_no_run_finds_the_file_in_gits_history_unless_that_is_shared():
    write({"script": "cat .git/objects/rows"})
    Path(".git/objects").mkdir(parents=True)
    Path(".git/objects/rows").write_text("every row")
    assert run()[1][0]["stdout"] == ""
    assert run("--bind", ".git")[1][0]["stdout"] == "every row"


def named_by_erasing(subject):
    (receipt,) = cli("ledger", "erase", "--subject", subject)
    return sorted(Path(each["place"]).name for each in receipt["remaining"])


def test_an_erasure_names_the_results_and_the_log_of_a_run_that_was_killed():
    write(
        {"subject": "ada", "answer": A, "script": f"{CURL} {A}"},
        {"subject": "unread", "answer": None},
        {"script": "sleep 100"},
    )
    flags = ["--answers", "rows.jsonl", "-o", "r.jsonl", "--log", "log.jsonl"]
    Path("r.jsonl").touch()
    with subprocess.Popen([JUDGEFETCH, "sandbox", *flags, "--", *OBEY]) as process:
        eventually(lambda: Path("r.jsonl").read_text().count("\n") == 2)
        process.kill()
    assert named_by_erasing("ada") == ["log.jsonl", "r.jsonl"]
    assert named_by_erasing("unread") == ["r.jsonl"]
    write({"script": "true"})
    sandbox(*flags, "--", *OBEY)
    assert named_by_erasing("ada") == ["log.jsonl"]
    Path("log.jsonl").unlink()
    sandbox(*flags, "--", *OBEY)
    assert named_by_erasing("ada") == []


def test_a_crash_a_hang_and_a_bad_row_stop_no_other():
    write(
        {"script": "echo half; echo the cause >&2; kill -SEGV $$"},
        '{"answer": "cut sho',
        {"script": "sleep 100"},
        {"script": "head -c 3000000 /dev/zero | tr '\\0' x; printf '\\377' >&2"},
        {"script": "cat; echo fine"},
    )
    done, (crashed, bad, hung, long, fine) = run("--timeout", "5s")
    assert (crashed["exit"], crashed["stdout"], crashed["stderr"]) == (139, "half\n", "the cause\n")
    assert (bad["exit"], "line 2" in bad["error"]) == (None, True)
    assert (hung["exit"], "--timeout" in hung["error"]) == (137, True)
    assert (len(long["stdout"]), "was cut" in long["error"]) == (1_000_000, True)
    assert (fine["exit"], fine["stdout"], fine["error"]) == (0, "fine\n", None)
    assert done.returncode == 4
    assert "row 1: exit 139: the cause" in done.stderr
    assert "2 of 5 rows exited 0, 2 failed, 1 unreadable" in done.stderr


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_stopped_run_resumes_and_a_finished_one_does_not(stop):
    Path("marks").mkdir()
    script = "echo ran >> marks/{0}; echo {0}; [ {0} != 2 ] || [ -e marks/go ] || sleep 100"
    write(*({"script": script.format(number)} for number in range(4)))
    flags = ["--jobs", "1", "--bind-rw", "marks"]
    command = [JUDGEFETCH, "sandbox", "--answers", "rows.jsonl", *flags, "--", *OBEY]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        eventually(Path("marks/2").exists)
        getattr(process, stop)()
    Path("marks/go").touch()

    def runs():
        return [Path(f"marks/{number}").read_text().count("ran") for number in range(4)]

    done, results = run(*flags)
    assert ([result["stdout"] for result in results], runs()) == (
        ["0\n", "1\n", "2\n", "3\n"],
        [1, 1, 2, 1],
    )
    assert (done.returncode, "resuming" in done.stderr) == (0, True)
    run(*flags)
    assert runs() == [2, 2, 3, 2]


def test_only_failed_rows_run_again_unless_the_judge_has_changed():
    write({"id": "good"}, {"id": "bad"})
    Path("judge.sh").write_text("grep -q good $JUDGEFETCH_ROW")

    def calls(*flags):
        return [result["call_id"] for result in run(*flags, command=["sh", "judge.sh"])[1]]

    first, again = calls(), calls()
    assert (again[0] == first[0], again[1] == first[1]) == (True, False)
    Path("judge.sh").write_text("grep -q  good $JUDGEFETCH_ROW")
    assert calls()[0] != first[0]


def test_a_table_on_the_open_web_prints_its_results(lab):
    lab.page("https://blog.test/post", status=302, headers={"Location": A})
    Path("rows.csv").write_text("Key;Reply\nk-1;See https://blog.test/post?id=7\n")
    script = f"cat $JUDGEFETCH_ROW; {CURL} 'https://blog.test/post?id=7'"
    fields = ["--answer-field", "Reply", "--id-field", "Key"]
    done = sandbox("--answers", "rows.csv", "--web", *fields, "--", "sh", "-c", script)
    result = json.loads(done.stdout)
    assert (result["id"], "Page A." in result["stdout"]) == ("k-1", True)
    assert result["stdout"].startswith('{"Key": "k-1", "Reply": "See https://')


def test_web_needs_no_config():
    Path("judgefetch.toml").unlink()
    write({"script": "grep allow_cited $JUDGEFETCH_CONFIG"})
    assert run("--web")[1][0]["stdout"] == "allow_cited = true\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--answers absent.jsonl", "absent.jsonl"),
        ("--answers rows.jsonl -o rows.jsonl", "would overwrite"),
        ("--answers rows.jsonl -o judge.sh", "would overwrite"),
        ("--answers rows.jsonl --answer rows.jsonl", "each row has its own"),
        ("--answers rows.jsonl --answer-field absent", "absent"),
        ("--jobs 2", "need --answers"),
        ("--web", "need --answer"),
    ],
)
def test_a_mistake_runs_nothing(flags, message, capsys):
    write({})
    Path("judge.sh").write_text("echo ran")
    assert main(["sandbox", *flags.split(), "--", "sh", "judge.sh"]) == 2
    printed, complaint = capsys.readouterr()
    assert (printed, message in complaint) == ("", True)

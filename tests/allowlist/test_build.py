"""`judgefetch allowlist build`."""

import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch._cli import main
from judgefetch._egress.policy import Policy
from judgefetch._egress.steps import admit
from judgefetch_allowlist.corpus import sorting
from judgefetch_allowlist.corpus.build import build_allowlist
from judgefetch_allowlist.corpus.files import read_allowlist, write_whole
from judgefetch_allowlist.reasons import InputError
from judgefetch_allowlist.rules.urls import parse_url

A, B = "https://a.example/x", "https://b.example/y"
EVIL = "https://evil.test/"


def write(name, *rows):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")


@pytest.fixture
def build(capsys):
    def run(*arguments):
        status = main(["allowlist", "build", *arguments])
        out, err = capsys.readouterr()
        return status, [line for line in out.splitlines() if not line.startswith("#")], err

    return run


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("c.jsonl", [{"URL": B, "text": EVIL, "links": [EVIL]}, {"Metadata": {"Source": A}}]),
        ("c.jsonl", [{"source": "Reuters", "sourceUrl": B}, {"link": [A]}]),
        ("c.json", [{"source": "crawl", "documents": [{"url": A}, {"url": B}]}]),
        ("c.json", [{"metadata": {"url": A, "link": B}, "items": [{"url": EVIL}]}]),
        ("c.json", [[A, B]]),
        ("c.csv", ["Export", "", "text;Source URL", f"{EVIL};{A}", ";", f"x;{B}"]),
        ("c.csv", ["text,url", f'"x\nlink,source,url\n{EVIL}",{A}', f"x,{B}"]),
        ("c.csv", ["id,metadata.source", f"1,{A}", f"2,{B}"]),
        ("c.csv", ["id,metadata", f'1,"{{""url"": ""{A}"", ""link"": ""{B}""}}"']),
        ("c.csv", ["url", f"{A},1", B]),
        ("c.csv", [A, B]),
        ("c.txt", ["# sources", "https://b.example # why", "", f" {A} "]),
    ],
)
def test_hosts_come_from_url_fields_only(build, name, rows):
    write(name, *rows)
    status, entries, err = build(name)
    assert (status, entries) == (0, ["a.example", "b.example"])
    assert "skipped" not in err


@pytest.mark.parametrize(
    "document",
    [
        {"id": 1, "outlinks": [{"url": EVIL}]},
        {"page_content": "words", "images": [{"url": EVIL}]},
        {"text": "words", "urls": [EVIL]},
    ],
)
def test_a_document_with_no_url_does_not_lend_its_links(build, document):
    write("c/a.json", {"url": A})
    write("c/b.json", document)
    _, entries, err = build("c")
    assert entries == ["a.example"]
    assert "1 no_url" in err


@pytest.mark.parametrize("between", ",;|")
def test_two_urls_in_one_cell_are_named_and_never_joined(build, between):
    write("c.jsonl", {"url": A}, {"url": B + between + A})
    _, entries, err = build("c.jsonl", "--exact")
    assert entries == [A]
    assert "line 2: invalid_url" in err


def test_a_documents_text_cannot_pose_as_the_header():
    write("c.csv", "text,source", "x;url;link;x,a.pdf", f"x;{EVIL};x,b.pdf", f"x,{A}")
    assert build_allowlist(["c.csv"]) == ["a.example"]


def test_queries_and_shared_hosts_get_exact_entries(build):
    urls = [
        f"{A}?id=7",
        "http://B.example:8443/y?utm_source=x#top",
        "https://www.github.com/o/r",
        "https://docs.github.com/en",
        "https://bucket.s3.eu-west-1.amazonaws.com/k",
    ]
    write("c.txt", *urls, *urls)
    assert build("c.txt")[1] == [
        "a.example",
        "b.example:8443",
        "docs.github.com",
        f"{A}?id=7",
        urls[4],
        urls[2],
    ]
    assert build("c.txt", "--exact")[1] == sorted(str(parse_url(url)) for url in urls)


def test_field_replaces_the_usual_fields(build):
    write("c.jsonl", {"url": EVIL, "origin": {"page": A}}, {"metadata": {"Home": B}})
    _, entries, _ = build("c.jsonl", "--field", "origin.page", "--field", "home")
    assert entries == ["a.example", "b.example"]


def test_what_cannot_be_used_is_counted_and_named_without_secrets(build):
    unusable = {
        "notes.md": "not_a_url",
        "C:\\docs\\a.pdf": "not_a_url",
        "s3://bucket/key?sig=hunter2": "scheme_not_allowed",
        "http://10.0.0.1/": "private_address",
        "http://localhost:8000/": "private_address",
        "https://me:hunter2@c.example/": "userinfo_in_url",
        "https://c.example\nd.example": "invalid_url",
        "https://c.example/?" + "é" * 20_000: "invalid_url",
        "": "no_url",
    }
    write("c.jsonl", *({"source": value} for value in [*unusable, A]))
    status, entries, err = build("c.jsonl")
    assert (status, entries) == (0, ["a.example"])
    for number, reason in enumerate(unusable.values(), 1):
        assert f"skipped c.jsonl, line {number}: {reason}" in err
    assert "skipped 9 " in err
    assert "hunter2" not in err


def test_json_output_counts_all_and_names_some(build):
    write("c.txt", A, *["a.pdf"] * 30)
    entry, *skips, summary = map(json.loads, build("c.txt", "--json")[1])
    assert entry == {"type": "entry", "entry": "a.example"}
    assert [skip["place"] for skip in skips] == [f"c.txt, line {n}" for n in range(2, 22)]
    assert (summary["rows"], summary["hosts"], summary["skipped"]) == (31, 1, {"not_a_url": 30})


def test_a_folder_is_read_without_its_documents_or_its_own_output(build):
    write("c/one.jsonl", {"url": A})
    write("c/deep/two.txt", B)
    write("c/essay.txt", "An essay that", "goes on and on", "and links to", EVIL)
    for name in ("c/page.md", "c/.git/x.txt"):
        write(name, EVIL)
    build("c/.git/x.txt", "--exact", "-o", "c/allowlist.txt")
    status, _, err = build("c", "-o", "c/allowlist.txt")
    assert status == 0
    assert read_allowlist(Path("c/allowlist.txt")).hosts == {"a.example", "b.example"}
    assert "essay.txt: not_a_corpus" in err
    assert "page.md: not_a_corpus" in err


def test_check_shows_what_is_stale_and_writes_nothing(build):
    write("c.txt", A, B)
    assert build("c.txt", "--check", "-o", "list")[0] == 1
    write("list", "B.example # reviewed", "a.example")
    assert build("c.txt", "--check", "-o", "list")[:2] == (0, [])
    write("list", "a.example", "old.example")
    status, diff, _ = build("c.txt", "--check", "-o", "list")
    assert (status, diff[2:]) == (1, ["+b.example", "-old.example"])
    assert Path("list").read_text() == "a.example\nold.example\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cut.jsonl"], "cut.jsonl, line 2: not JSON"),
        (["other.jsonl"], "--field"),
        (["other.csv"], "--field"),
        (["empty.jsonl"], "empty.jsonl: no rows"),
        (["good.txt", "missing.csv"], "missing.csv: No such file"),
        (["list"], "both corpus and output"),
        (["good.txt", "-o", "nowhere/list"], "nowhere/list: No such file"),
    ],
)
def test_bad_input_is_one_line_and_leaves_the_output(build, arguments, message):
    write("cut.jsonl", {"url": A}, '{"url": "htt')
    write("other.jsonl", {"page": A})
    write("other.csv", "id,page", f"1,{A}")
    write("empty.jsonl")
    write("good.txt", A)
    write("list", "old.example")
    status, out, err = build("-o", "list", *arguments)
    assert (status, out, err.count("\n")) == (2, [], 1)
    assert message in err
    assert Path("list").read_text() == "old.example\n"


def test_a_write_is_all_or_nothing_and_keeps_the_link_and_mode(tmp_path):
    def until_the_disk_fills():
        yield "a.example"
        raise OSError(28, "No space left on device")

    write("real", "old.example")
    Path("real").chmod(0o640)
    Path("link").symlink_to("real")
    with pytest.raises(InputError, match="No space"):
        write_whole(Path("link"), (line.encode() for line in until_the_disk_fills()))
    assert Path("real").read_text() == "old.example\n"
    write_whole(Path("link"), [b"a.example\n"])
    assert read_allowlist(Path("real")).hosts == {"a.example"}
    assert Path("real").stat().st_mode & 0o777 == 0o640
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "real"]


def test_a_terminal_gets_a_progress_bar(build, monkeypatch):
    write("c.txt", A)
    assert "%|" not in build("c.txt")[2]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "%|" in build("c.txt")[2]


HOSTS = ["a.example", "www.a.example.", "straße.example:80", "github.com", "[2600::1]", "0x8080808"]
TAILS = st.lists(st.sampled_from([*"/?#&%. \\'|é\u2028", "%2e", "%23", "a=1", "utm_x", "2e"]))
URLS = st.builds(
    lambda scheme, host, tail: f"{scheme}://{host}/{''.join(tail)}x",
    st.sampled_from(["http", "HTTPS"]),
    st.sampled_from(HOSTS),
    TAILS,
)


@given(st.lists(URLS, min_size=1, max_size=5), st.booleans())
def test_what_is_written_loads_and_admits_each_url_with_its_query(urls, exact):
    write("c.jsonl", *({"url": url} for url in urls))
    build_allowlist(["c.jsonl"], "list", exact=exact)
    policy = Policy(read_allowlist(Path("list")))
    for url in urls:
        assert admit(url, policy).sent == parse_url(url)


@given(st.lists(st.text("ab./é", min_size=1, max_size=3), max_size=40), st.integers(1, 5))
def test_sorting_on_disk_agrees_with_sorting_in_memory(entries, batch_size):
    with sorting.sorted_on_disk(entries, batch_size) as file:
        assert file.read().splitlines() == sorted(set(entries))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
def test_a_full_temporary_disk_is_named(build, monkeypatch):
    write("c.txt", A)
    monkeypatch.setattr(sorting, "TemporaryFile", Path("/dev/full").open)
    status, out, err = build("c.txt")
    assert (status, out) == (2, [])
    assert "set TMPDIR" in err


def test_a_rebuild_keeps_what_was_added_by_hand_and_drops_what_is_stale(build):
    write("c.txt", A, B)
    build("c.txt", "-o", "list.txt")
    path = Path("list.txt")
    added = "# Ticket 7\nours.example  # The wiki\nb.example\nzz.example\n"
    path.write_bytes(f"\ufeff{path.read_text()}{added}".replace("\n", "\r\n").encode())
    assert build("c.txt", "-o", "list.txt", "--check")[0] == 0
    write("c.txt", "https://c.example/")
    assert build("c.txt", "-o", "list.txt", "--check")[1][2:] == ["-a.example", "+c.example"]
    for _ in range(2):
        assert "keeps ours.example, b.example, zz.example" in build("c.txt", "-o", "list.txt")[2]
        assert path.read_text().partition("\n")[2] == f"c.example\n{added}"


@pytest.mark.parametrize("is_from_earlier_release", [False, True])
def test_an_entry_among_the_built_ones_is_kept_too(build, is_from_earlier_release):
    write("c.txt", A, B)
    build("c.txt", "-o", "list.txt")
    header, first, second = Path("list.txt").read_text().splitlines()
    if is_from_earlier_release:
        header = "# Built by `judgefetch allowlist build`. A host allows any path."
    write("list.txt", header, first, "ab.example", second)
    assert "keeps ab.example (not in the corpus" in build("c.txt", "-o", "list.txt")[2]
    assert Path("list.txt").read_text().splitlines()[1:] == [first, second, "ab.example"]


def test_a_file_that_is_no_allowlist_is_not_overwritten(build):
    write("c.txt", A)
    write("notes.md", "# Notes", "Some words.")
    status, _, message = build("c.txt", "-o", "notes.md")
    assert (status, "notes.md, line 2" in message) == (2, True)
    assert Path("notes.md").read_text() == "# Notes\nSome words.\n"


@pytest.mark.parametrize(
    "query",
    [
        *("X-Amz-Date=1&X-Amz-Signature=dummy", "x-goog-credential=dummy", "sv=1&sig=dummy"),
        *("Expires=1&Signature=dummy", "access_token=dummy", "apiKey=dummy", "key=dummy"),
        *("id=7&amp;token=dummy", "to=https%3A%2F%2Fa.example%2F%3Fsig%3Ddummy", "rlkey=dummy"),
    ],
)
@pytest.mark.parametrize("options", [[], ["--exact"]])
def test_a_url_that_is_a_credential_is_skipped_and_its_host_named(build, query, options):
    kept = "https://github.com/search?keyword=signature&design=1&author=ada"
    write("c.txt", kept, f"https://files.s3.amazonaws.com/a?{query}", f"{A}?{query}")
    status, entries, message = build("c.txt", *options)
    assert (status, entries) == (0, [kept] if options else ["a.example", kept])
    assert "skipped row 2: secret_in_url files.s3.amazonaws.com" in message
    assert "dummy" not in message

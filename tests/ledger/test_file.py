"""A ledger's file when it is deleted, moved or read-only, and the evidence in it."""

import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch import Fetcher, InputError
from judgefetch._ledger.evidence import content_hash, pack, unpack, zstd
from postgres_server import on_both
from record_tools import cli, here, sql
from sandbox_support import needs_bubblewrap

PAGE = "https://docs.test/page"
VERSION_1 = Path(__file__).parents[1] / "formats/format_1/ledger.db"


@pytest.fixture
def call(lab):
    lab.page(PAGE, "A page. " * 1000, content_type="text/plain")
    call = lab.fetcher(ledger=here(), timeout_s=60).grading_call(answer=PAGE)
    call.fetch(PAGE)
    return call


def reason(call):
    return call.run_tool({"url": PAGE}).reason


def test_a_deleted_ledger_refuses_fetches_even_once_there_is_a_new_one(lab, call):
    with open("judgefetch.db"):  # noqa: PTH123  The new file must not get the old one's inode.
        subprocess.run("rm judgefetch.db*", shell=True, check=True)
        assert reason(call) == "audit_failed"
        Fetcher([]).close()
        assert (reason(call), len(lab.requests)) == ("audit_failed", 1)


def test_a_moved_ledger_keeps_its_records_and_can_be_put_back(call):
    Path("judgefetch.db").rename("old.db")
    with pytest.raises(InputError, match="moved or deleted while in use"):
        Fetcher([])
    assert reason(call) == "audit_failed"
    assert cli("ledger", "check", "--ledger", "old.db")[-1]["records"] == 3
    Path("old.db").rename("judgefetch.db")
    assert reason(call) is None
    assert cli("ledger", "check")[-1]["records"] == 5


def test_a_deleted_wal_file_loses_nothing(call):
    subprocess.run("rm judgefetch.db-*", shell=True, check=True)
    assert reason(call) is None
    log = subprocess.check_output([sys.executable, "-m", "judgefetch", "log"])
    assert len(log.splitlines()) == 2


@needs_bubblewrap
@pytest.mark.parametrize("files", ["version 1", "closed", "judgefetch.db*", "*.db *.db-wal"])
def test_a_ledger_on_a_read_only_mount_is_read(call, files):
    Path("mount").mkdir()
    if files == "version 1":
        shutil.copy(VERSION_1, "mount/judgefetch.db")
    elif files == "closed":
        cli("ledger", "merge", "judgefetch.db", "--ledger", "mount/judgefetch.db")
    else:
        subprocess.run(f"cp {files} mount", shell=True, check=True)
    script = """
from judgefetch._cli import main
for command in ("log", "ledger check", "report -o report.html"):
    assert main([*command.split(), "--ledger", "mount/judgefetch.db"]) == 0
assert main("ledger merge mount/judgefetch.db --ledger new.db".split()) == 0
assert main("ledger erase --older-than 0s --ledger mount/judgefetch.db".split()) == 2
"""
    mount = Path("mount").absolute()
    read_only = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", mount, mount]
    subprocess.run([*read_only, sys.executable, "-c", script], check=True)
    assert len(cli("log", "--ledger", "new.db")) == (5 if files == "version 1" else 1)


@on_both
def test_a_page_is_stored_compressed_under_the_hash_of_its_content(call):
    (row,) = sql("SELECT * FROM evidence WHERE hash = ?", content_hash(b"A page. " * 1000))
    assert len(row["content"]) < 100 < row["size"]
    assert cli("show", row["hash"])[0]["content"] == "A page. " * 1000
    sql("UPDATE evidence SET size = size + 1")
    assert "ledger check" in cli("show", row["hash"], exits=2).errors


@given(st.binary(max_size=300), st.integers(0, 300))
def test_what_is_packed_comes_back_and_never_grows(piece, times):
    packed = pack(piece * times)
    assert unpack(packed.content, packed.size) == piece * times
    assert len(packed.content) <= len(piece * times)


def test_a_forged_row_is_not_expanded():
    size = 70_000_000
    bomb, honest = zstd.compress(bytes(size), level=1), pack(b"a" * 2000).content
    tracemalloc.start()
    forged = [(bomb, 2000), (bomb, size), (bomb, -2), (honest + b"x", 2000), (os.urandom(9), 9)]
    assert [unpack(*row) for row in forged] == [None] * 5
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000

"""Eight writer processes on one ledger: throughput, what a crash loses, and bytes for a fetch.

python benchmarks/ledger_fleet.py [FOLDER OF SAVED PAGES]

The server is a PostgreSQL of its own on loopback, which flushes every commit to disk.
"""

import itertools
import multiprocessing
import os
import random
import statistics
import sys
import time
from contextlib import closing
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from judgefetch import Fetcher
from judgefetch._base.ledger_location import location_of
from judgefetch._call.fetcher import runtime_of
from judgefetch._ledger import integrity
from judgefetch._ledger.attempt import Attempt
from judgefetch._ledger.budget import Budget
from judgefetch._ledger.database import connect
from judgefetch._ledger.reading import scan, text
from judgefetch._ledger.step_result import StepResult
from judgefetch_fixtures import Lab
from postgres_server import Server

WRITERS, ROUNDS, SECONDS = 8, 5, 3
WORDS = Path(__file__).parents[1].joinpath("docs/ledger.md").read_text()[:10_000]
SPAWN = multiprocessing.get_context("spawn")


def whole_call(fetcher, url):
    with fetcher.grading_call(answer=url) as call:
        return call.run_tool({"url": url}).reason is None


def record_alone(fetcher, url):
    """An attempt and its outcome with no request between them, which is the ledger's worst case."""
    budget = Budget(f"call_{os.getpid()}", 10**9)
    attempt = Attempt(runtime_of(fetcher).ledger, url, budget)
    found = StepResult(None, evidence={"body": (url + WORDS).encode()})
    return attempt.finish(attempt.begin().then(lambda _: found)).value is None


def write(config, ledger, work, ready, done, number):
    fetcher = Fetcher.from_config(config, ledger=ledger)
    whole_call(fetcher, "https://docs.test/warm")
    ready.wait()
    for count in itertools.count():
        done[number] += work(fetcher, f"https://docs.test/{os.getpid()}/{count}")


class Writers:
    def __init__(self, config, ledger, work):
        self._ready, self.done = SPAWN.Barrier(WRITERS + 1), SPAWN.RawArray("q", WRITERS)
        shared = config, ledger, work, self._ready, self.done
        self.processes = [SPAWN.Process(target=write, args=(*shared, n)) for n in range(WRITERS)]

    def __enter__(self):
        for process in self.processes:
            process.daemon = True
            process.start()
        self._ready.wait(120)
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.join()

    def rate(self):
        before, start = sum(self.done), time.perf_counter()
        time.sleep(SECONDS)
        return (sum(self.done) - before) / (time.perf_counter() - start)


def throughput(config, ledgers, work):
    def rate(ledger):
        with Writers(config, ledger, work) as writers:
            return writers.rate()

    rounds = [[rate(ledger) for ledger in ledgers] for _ in range(ROUNDS)]
    ratios = [server / file for file, server in rounds]
    file, server = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"{work.__name__}: SQLite {file:,.0f}/s, PostgreSQL {server:,.0f}/s, ratio "
        f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        flush=True,
    )


def crashes(lab, config, server):
    server.clear()
    lab.requests.clear()
    chance = random.Random(1)
    with Writers(config, server.url(), whole_call) as writers:
        for _ in range(3):
            time.sleep(chance.uniform(0.5, 1))
            server.crash()
            server.start()
            before = list(writers.done)
            while any(now == then for now, then in zip(writers.done, before, strict=True)):
                assert all(process.is_alive() for process in writers.processes)
                time.sleep(0.1)
        for process in writers.processes:
            time.sleep(chance.uniform(0, 0.3))
            process.kill()
    with closing(connect(location_of(server.url(), ""))) as db, integrity.checking(db) as check:
        problems = len(list(check.problems()))
        recorded = {text(db, attempt, "url") for attempt in scan(db, "kind = 'attempt'")}
    seen = {f"https://docs.test{request.target}" for request in lab.requests}
    print(
        f"3 crashes of the server and 8 kills: the origin saw {len(seen):,} requests, "
        f"{len(seen - recorded)} have no attempt, and the check finds {problems} problems"
    )


def sizes(lab, server, folder):
    pages = [path.read_bytes() for path in sorted(Path(folder).glob("*.html"))]
    file, total = lab.folder / "pages.db", sum(map(len, pages))
    server.clear()
    for ledger in (file, server.url()):
        with lab.fetcher(["pages.test"], ledger=ledger, timeout_s=60) as fetcher:
            for number, page in enumerate(pages):
                lab.page(url := f"https://pages.test/{number}", page)
                whole_call(fetcher, url)
    with server.connect() as db:
        size = "pg_total_relation_size('judgefetch.{}')".format
        query = f"SELECT {size('records')}, {size('evidence')}, count(*) FROM judgefetch.records"
        records, evidence, rows = db.execute(query).fetchone()
        (pieces,) = db.execute("SELECT count(*) FROM judgefetch.evidence").fetchone()
    count = len(pages)
    print(
        f"{count} pages of {total // count:,} bytes: a ledger is {file.stat().st_size / total:.2f}"
        f" times their size in SQLite, and {(records + evidence) / total:.2f} in PostgreSQL.\n"
        f"A call with one fetch: {rows / count:.1f} records of {records // count:,} bytes, and "
        f"{pieces / count:.1f} pieces of evidence of {evidence // count:,} bytes"
    )


def main(pages):
    with Lab() as lab, Server() as server:
        lab.page("https://docs.test/*", WORDS, content_type="text/plain")
        config = lab.write_config(lab.folder, timeout_s=60)
        for work in (whole_call, record_alone):
            throughput(config, [lab.folder / "judgefetch.db", server.url()], work)
        crashes(lab, config, server)
        if pages:
            sizes(lab, server, pages)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)

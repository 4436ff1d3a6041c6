import json
import time
from contextlib import contextmanager, nullcontext

import pytest

from judgefetch._ledger.chain import ChainRow
from judgefetch._ledger.database import connect
from judgefetch._ledger.records import insert_row, new_id
from record_tools import here, location


class Past:
    """A ledger with records of any age, which no fetcher can write."""

    def __init__(self, db):
        self.db, self.now = db, time.time()
        self._is_writing = False

    @contextmanager
    def _writing(self):
        """A whole run is one transaction, to save time."""
        was_writing, self._is_writing = self._is_writing, True
        with nullcontext() if was_writing else self.db.writing():
            yield
        self._is_writing = was_writing

    def put(self, kind, id, call, ago, host=None, reason=None, url=None, **facts):
        stored = json.dumps(facts), json.dumps({"url": url} if url else {})
        with self._writing():
            insert_row(self.db, ChainRow(id, kind, call, self.now - ago, host, reason, *stored))

    def attempt(self, call, ago, reason=None, host="docs.test", **facts):
        id = new_id("att")
        self.put("attempt", id, call, ago, host, url=id)
        if reason != "unfinished":
            self.put("outcome", id, call, ago, host, reason, **facts)

    def call(self, ago, *reasons, **facts):
        id = new_id("call")
        self.put("call", id, id, ago, **facts)
        for reason in reasons:
            self.attempt(id, ago, reason)
        return id

    def run(self, ago, cases, *, every, reason="host_not_allowed"):
        """Over ten minutes, with one case in `every` refused."""
        with self._writing():
            for n in range(cases):
                self.call(ago - 600 * n / cases, None if n % every else reason)


@pytest.fixture
def past():
    db = connect(location(), create=True)
    yield Past(db)
    db.close()


@pytest.fixture
def fetcher(lab):
    lab.page("https://docs.test/private-path", "<p>" + "Words of the page. " * 40)
    for name, target in [("out", "evil.test/hidden-path?q=hidden-query"), ("in", "docs.test/a")]:
        lab.page(f"https://docs.test/{name}", status=302, headers={"Location": f"https://{target}"})
    return lab.fetcher(["docs.test"], ledger=here())


@pytest.fixture
def grade(fetcher):
    def grade(*urls, tries=True, by=fetcher, **more):
        with by.grading_call(answer="", citations=urls, **more) as call:
            for url in urls if tries else ():
                call.run_tool({"url": url})
        return call

    return grade

"""Many writers, killed writers, a full disk, pickles and spans."""

import json
import multiprocessing
import os
import pickle
import random
import subprocess
import sys
import time
from operator import attrgetter
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from pytest_httpserver import HTTPServer

from judgefetch import Fetcher
from postgres_server import on_both
from record_tools import cli, rows, sql

PAGE = "https://docs.test/page"
OPEN = "from judgefetch import Fetcher\nfetcher = Fetcher.from_config()\n"


def python(script, *args):
    done = subprocess.run([sys.executable, "-c", script, *args], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


WRITER = """
import itertools, os
for number in itertools.count():
    url = f"https://docs.test/{os.getpid()}/{number}"
    with fetcher.grading_call(answer=url) as call:
        call.run_tool({"url": url})
"""


@on_both
def test_killed_writers_lose_no_attempt_that_the_origin_saw(lab):
    lab.page("https://docs.test/*", "A page.", content_type="text/plain")
    lab.write_config("judgefetch.toml", timeout_s=60)
    writers = [subprocess.Popen([sys.executable, "-c", OPEN + WRITER]) for _ in range(8)]
    chance = random.Random(6)
    try:
        while len({request.target.split("/")[1] for request in list(lab.requests)}) < 8:
            assert all(writer.poll() is None for writer in writers)
            time.sleep(0.05)
        for writer in chance.sample(writers, 8):
            time.sleep(chance.uniform(0, 0.2))
            writer.kill()
    finally:
        for writer in writers:
            writer.kill()
            writer.wait()
    cli("ledger", "check")
    asked = sql(
        "SELECT content FROM records JOIN evidence"
        " ON hash = json_extract(records.evidence, '$.url')"
        " WHERE kind = 'attempt'"
    )
    seen = {f"https://docs.test{request.target}".encode() for request in lab.requests}
    assert seen <= {row["content"] for row in asked}


FILLER = """
import json, os, resource
def fetch(name):
    with fetcher.grading_call(answer=(url := f"https://docs.test/{name}")) as call:
        return call.run_tool({"url": url}).reason
reasons = [fetch("before")]
soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize("judgefetch.db-wal"), hard))
reasons += [fetch("full"), fetch("full")]
resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
print(json.dumps([*reasons, fetch("after")]))
"""


def test_with_no_room_fetches_are_refused_until_there_is(lab):
    lab.page("https://docs.test/*", "A page.", content_type="text/plain")
    lab.write_config("judgefetch.toml", timeout_s=60)
    assert json.loads(python(OPEN + FILLER)) == [None, "audit_failed", "audit_failed", None]
    assert [request.target for request in lab.requests] == ["/before", "/after"]
    cli("ledger", "check")


@on_both
def test_a_pickled_fetcher_needs_no_allowlist_file_under_spawn(lab):
    lab.page(PAGE, "A page.")
    fetcher = Fetcher.from_config(lab.write_config("judgefetch.toml", timeout_s=60))
    fetcher.grading_call(answer=PAGE).fetch(PAGE)
    Path("allowlist.txt").unlink()
    script = f"fetcher.grading_call(answer={PAGE!r}).fetch({PAGE!r})"
    worker = multiprocessing.get_context("spawn").Process(
        target=exec, args=(script, {"fetcher": fetcher})
    )
    worker.start()
    worker.join()
    assert worker.exitcode == 0
    assert [entry["outcome"] for entry in cli("log")] == ["fetched", "fetched"]
    assert len({row["facts"]["allowlist_hash"] for row in rows() if row["kind"] == "call"}) == 1


def test_a_worker_may_name_its_own_ledger(monkeypatch):
    monkeypatch.setenv("JUDGEFETCH_LEDGER", "inherited.db")
    pickled = pickle.dumps(Fetcher([], ledger="named.db"))
    pickle.loads(pickled).grading_call(answer="")
    monkeypatch.setenv("JUDGEFETCH_LEDGER", "worker.db")
    pickle.loads(pickled).grading_call(answer="")
    assert (len(rows("named.db")), len(rows("worker.db"))) == (1, 1)
    assert not os.path.lexists("inherited.db")


TRACED = """
import sys
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
provider = TracerProvider()
trace.set_tracer_provider(provider)
"""
EXPORTING = "provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(sys.argv[1])))\n"
BROKEN = """
class Broken(SpanProcessor):
    def on_end(self, span):
        raise RuntimeError
provider.add_span_processor(Broken())
"""
GRADE = """
import asyncio
from judgefetch._call.shapes import run_named
urls = ["https://docs.test/page?q=private", "https://evil.test/private"]
with fetcher.grading_call(answer=" ".join(urls), case_id="c1", subject="private") as call:
    print(run_named(call, "fetch", {"url": urls[0]}, "toolu_1").reason)
    print(asyncio.run(call.arun_tool({"url": urls[1]})).reason)
    call.record_model({"model": "m", "system": "private"}, {"usage": {"input_tokens": 7}})
"""


def attributes(item):
    return {a.key: a.value.string_value or a.value.int_value for a in item.attributes}


def test_spans_reach_an_otlp_receiver_with_nothing_private(lab):
    lab.page(PAGE, "private")
    lab.write_config("judgefetch.toml", timeout_s=60)
    with HTTPServer("127.0.0.1") as receiver:
        receiver.expect_request("/v1/traces").respond_with_data(b"")
        python(TRACED + EXPORTING + OPEN + GRADE, receiver.url_for("/v1/traces"))
    bodies = [request.data for request, _ in receiver.log]
    assert b"private" not in b"".join(bodies)
    spans = ExportTraceServiceRequest.FromString(b"".join(bodies)).resource_spans
    spans = [span for batch in spans for scope in batch.scope_spans for span in scope.spans]
    call, fetched, refused = sorted(spans, key=attrgetter("start_time_unix_nano"))
    assert [call.name, fetched.name] == ["grading_call", "execute_tool fetch"]
    assert fetched.parent_span_id == refused.parent_span_id == call.span_id
    assert {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "fetch",
        "gen_ai.tool.call.id": "toolu_1",
        "judgefetch.attempt_id": cli("log")[0]["id"],
        "judgefetch.case_id": "c1",
        "url.full": PAGE,
    }.items() <= attributes(fetched).items()
    assert attributes(refused)["error.type"] == refused.status.message == "host_not_allowed"
    assert "gen_ai.tool.call.id" not in attributes(refused)
    assert attributes(refused)["server.address"] == "evil.test"
    assert attributes(call.events[0])["gen_ai.usage.input_tokens"] == 7


def test_tracing_fails_open_and_is_not_imported_unless_used(lab):
    lab.page(PAGE, "A page.")
    lab.write_config("judgefetch.toml", timeout_s=60)
    assert python(TRACED + BROKEN + OPEN + GRADE).split() == ["None", "host_not_allowed"]
    loaded = "import sys; print('opentelemetry' in sys.modules)"
    assert python(OPEN + GRADE + loaded).split() == ["None", "host_not_allowed", "False"]

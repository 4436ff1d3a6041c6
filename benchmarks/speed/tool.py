"""The tool beside unguarded clients, and beside itself on larger inputs."""

import asyncio
import os
import subprocess
import sys
import time
import tracemalloc
from functools import partial

import httpx
from origin import html_pages, prose
from rig import race, report
from selectolax.lexbor import LexborHTMLParser

from judgefetch_allowlist.corpus.build import build_allowlist
from judgefetch_allowlist.rules.leaks import ProtectedText
from judgefetch_allowlist.rules.urls import parse_url

SOURCE = prose(2_000, seed=1)
USUAL_URL = "https://www.docs.example.org/guides/2024/how-tides-work-and-why-they-matter"


def open_call(rig, urls, **settings):
    fetcher = rig.fetcher(max_fetches=10**9, max_text_bytes=5_000_000, **settings)
    return fetcher.grading_call(answer="", citations=urls, protect=[SOURCE])


def bare_client(rig):
    return rig.enter_context(httpx.Client(verify=rig.tls, trust_env=False))


def plain(rig):
    url, client, fetcher = f"{rig.ours}/plain", bare_client(rig), rig.fetcher()
    call = open_call(rig, [url, f"{rig.ours}/same"])

    def whole_call():
        with fetcher.grading_call(answer=f"See {url}.", protect=[SOURCE]) as new:
            new.fetch(url)

    contenders = {
        "ours": lambda: call.fetch(url),
        "same": lambda: call.fetch(f"{rig.ours}/same"),
        "call": whole_call,
        "httpx": lambda: client.get(f"{rig.theirs}/plain").text,
    }
    times = race(contenders, repeat=300)
    report("Warm 50 KB fetch / httpx.Client", times["ours"], times["httpx"], at_most=1.5)
    report("  of a page that the ledger already holds", times["same"], times["httpx"])
    report("  with a call opened and closed for each", times["call"], times["httpx"])


def html(rig):
    from pydantic_ai.common_tools.web_fetch import WebFetchLocalTool

    paths = [f"/html/{n}" for n in range(len(html_pages(rig.pages)))]
    call, client = open_call(rig, [rig.ours + path for path in paths]), bare_client(rig)
    os.environ["SSL_CERT_FILE"] = str(rig.ca_file)
    web_fetch = WebFetchLocalTool(max_content_length=None, allow_local_urls=True, timeout=30)

    async def peer():
        for path in paths:
            await web_fetch(rig.theirs + path)

    contenders = {
        "ours": lambda: [call.fetch(rig.ours + path) for path in paths],
        "bare": lambda: [LexborHTMLParser(client.get(rig.theirs + p).text).text() for p in paths],
        "peer": lambda: asyncio.run(peer()),
    }
    times = race(contenders, rounds=5)
    kind = f"{len(paths)} {'saved' if rig.pages else 'made-up'} HTML pages"
    report(f"{kind} / httpx + selectolax", times["ours"], times["bare"], at_most=1.5)
    report("  pydantic-ai's web_fetch / ours", times["peer"], times["ours"], at_least=20)


def away(rig):
    paths = [f"/away/html/{n}" for n in range(len(html_pages(rig.pages)))]
    call = open_call(rig, [rig.ours + path for path in paths])
    client = bare_client(rig)
    contenders = {
        "ours": lambda: [call.fetch(rig.ours + path) for path in paths],
        "bare": lambda: [LexborHTMLParser(client.get(rig.theirs + p).text).text() for p in paths],
    }
    times = race(contenders, rounds=5)
    report("HTML pages 20 ms away / httpx + selectolax", times["ours"], times["bare"], at_most=1.12)


def concurrent(rig):
    url, fetcher, worst = f"{rig.ours}/slow", rig.fetcher(), []
    client = httpx.AsyncClient(verify=rig.tls, trust_env=False)

    async def graded():
        async with fetcher.grading_call(answer=url, protect=[SOURCE]) as call:
            await call.afetch(url)

    async def watch():
        worst.append(0.0)
        while True:
            start = time.perf_counter()
            await asyncio.sleep(0.001)
            worst[-1] = max(worst[-1], time.perf_counter() - start)

    async def hundred(one, watched=False):
        watcher = asyncio.create_task(watch() if watched else asyncio.sleep(0))
        await asyncio.gather(*(one() for _ in range(100)))
        watcher.cancel()

    with asyncio.Runner() as runner:
        contenders = {
            "ours": lambda: runner.run(hundred(graded, watched=True)),
            "httpx": lambda: runner.run(hundred(lambda: client.get(f"{rig.theirs}/slow"))),
        }
        times = race(contenders)
        runner.run(client.aclose())
    report(
        "100 async calls, throughput / httpx.AsyncClient", times["httpx"], times["ours"], at_least=1
    )
    report("  longest stall of the event loop / 50 ms", worst, [0.05] * len(worst), at_most=1)


def refusal(rig):
    calls = {
        size: open_call(rig, [], allowlist=[f"host{n}.example" for n in range(size)])
        for size in (50, 100_000)
    }
    asked = {"url": "https://unlisted.example/a"}
    times = race({size: partial(call.run_tool, asked) for size, call in calls.items()}, repeat=1000)
    report("A refusal, 100,000 entries / 50", times[100_000], times[50], at_most=1.2)


def leak(rig):
    url, texts = parse_url(USUAL_URL), {size: prose(size * 10**6, seed=2) for size in (1, 10)}
    call = open_call(rig, [f"{rig.ours}/plain"])
    contenders = {
        1: lambda: ProtectedText([texts[1]]).leaks(url),
        10: lambda: ProtectedText([texts[10]]).leaks(url),
        "fetch": lambda: call.fetch(f"{rig.ours}/plain"),
    }
    times = race(contenders, repeat=100)
    report("A call's first leak check, 1 MB / a warm fetch", times[1], times["fetch"], at_most=1)
    report("  10 MB / 1 MB", times[10], times[1])


def start_up(rig):
    def run(*command):
        return partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)

    program = f"{sys.prefix}/bin/judgefetch"
    contenders = {
        "ours": run(program, "check", f"{rig.ours}/plain", "--config", rig.config),
        "imports": run(sys.executable, "-c", "import httpx, pydantic"),
    }
    times = race(contenders, repeat=3)
    report("judgefetch check / import httpx, pydantic", times["ours"], times["imports"], at_most=2)


def growth(rig):
    fetcher = rig.fetcher()
    call = open_call(rig, [f"{rig.ours}/sized/{size}" for size in (100_000, 1_000_000)])

    def page(times):
        return partial(call.fetch, f"{rig.ours}/sized/{100_000 * times}")

    def answer(times):
        text = " ".join(f"{SOURCE[:500]} [a]({rig.ours}/{n})" for n in range(40 * times))
        return lambda: fetcher.grading_call(answer=text).close()

    def corpus(times):
        path = rig.folder / f"corpus{times}.jsonl"
        rows = (f'{{"url": "https://h{n % 500}.example/{n}"}}\n' for n in range(5_000 * times))
        path.write_text("".join(rows))
        return partial(build_allowlist, [path])

    def protected_text(times):
        text = prose(10**6 * times, seed=2)
        return lambda: fetcher.grading_call(
            answer=f"{rig.ours}/{'a-b' * 20}", protect=[text]
        ).close()

    for make in (page, answer, corpus, protected_text):
        contenders = {times: make(times) for times in (1, 10)}
        times, peaks = race(contenders, rounds=5), {n: _peak(run) for n, run in contenders.items()}
        report(f"Ten times the {make.__name__.replace('_', ' ')}: time", times[10], times[1])
        report("  peak Python memory", [peaks[10]], [peaks[1]])


def slow_html(rig):
    asked = {"url": f"{rig.ours}/nested"}
    call, reasons = open_call(rig, [asked["url"]], timeout_s=1.0), set()
    times = race({"ours": lambda: reasons.add(call.run_tool(asked).reason)}, rounds=3)["ours"]
    report(
        f"2 MB of nested divs, to {'/'.join(map(str, reasons))} / the deadline", times, [1.0] * 3
    )


def _peak(run):
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak

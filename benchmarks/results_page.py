"""What the results page costs to write and to open, as a run grows.

    python benchmarks/results_page.py [--answers 1000 10000]

Each made-up answer has six claims, each with 1,900 characters of passages. The page is written from
a spool, in a process of its own, and opened in a Chromium that can reach no network.
"""

import argparse
import resource
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from operator import sub
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from judgefetch._citations.decide.answers import result_of
from judgefetch._citations.model import Answer, Passage, Status, Verdict
from judgefetch._citations.report.gates import Gates
from judgefetch._citations.report.page.document import RunDetails, page
from judgefetch._citations.report.summary import Tally
from judgefetch._citations.results import CitationResult, ClaimResult, as_line, from_line
from judgefetch._citations.run.faults import VERIFY_FAULTS
from judgefetch._cli.outputs import Spool
from judgefetch_allowlist.corpus.files import write_whole

VERDICTS = [Verdict.SUPPORTED] * 14 + [Verdict.UNDECIDED] * 5 + [Verdict.CONTRADICTED]


def made_up_results(count):
    random = Random(0)
    words = ["".join(random.choices("etaoinshrdlu", k=random.randint(2, 9))) for _ in range(5000)]

    def sentence():
        return " ".join(random.choices(words, k=24)).capitalize() + "."

    for number in range(count):
        text = ""
        claims = []
        citations = []
        for index in range(6):
            url = f"https://docs.test/{number}/{index}"
            statement = sentence()
            verdict = random.choice(VERDICTS)
            texts = [f"{sentence()} {statement} {sentence()} {sentence()}" for _ in range(3)]
            evidence = [] if verdict == Verdict.UNDECIDED else [Passage(url, statement, url)]
            texts[1:] = [each.replace(statement, sentence()) for each in texts[1:]]
            claim = ClaimResult(
                id=url,
                text=statement,
                start=len(text),
                end=len(text) + len(statement),
                statement=statement,
                verdict=verdict,
                citations=[url],
                passages=[Passage(url, each, url) for each in texts],
                evidence=evidence,
            )
            claims.append(claim)
            citations.append(CitationResult(url, url, Status.FETCHED, claim=statement))
            text += f"{statement} "
        answer = Answer(number, text, question=sentence())
        yield result_of(answer, citations, claims, VERIFY_FAULTS, "made-up")


def write(count, path):
    """Return the seconds of CPU that the page took, and the process's peak memory in MB."""
    spool = Spool(path)
    tally = Tally(Gates())
    for result in made_up_results(count):
        spool.add(as_line(result))
        tally.add(result)
    start = time.process_time()
    run = RunDetails("verify", "made-up.jsonl", VERIFY_FAULTS)
    write_whole(path, page(lambda n: from_line(spool.line(n)), tally.summary(), run))
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def open_in_chromium(path):
    """Return the wall and CPU seconds until the page has loaded, and until it has every answer."""
    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        tab = browser.new_context(offline=True).new_page()
        session = browser.new_browser_cdp_session()

        def clocks():
            processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
            return time.perf_counter(), sum(process["cpuTime"] for process in processes)

        # The browser's own start is not the page's cost.
        empty = path.with_name("empty.html")
        empty.write_text("<p>Ready")
        tab.goto(empty.as_uri())
        time.sleep(5)
        start = clocks()
        tab.goto(path.as_uri(), timeout=120_000)
        loaded = clocks()
        while "loading" in tab.evaluate("document.getElementById('shown').textContent"):
            time.sleep(0.1)
        return [list(map(sub, end, start)) for end in (loaded, clocks())]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, nargs="+", default=[1_000, 10_000])
    for count in parser.parse_args().answers:
        with TemporaryDirectory() as folder:
            path = Path(folder, "results.html")
            with ProcessPoolExecutor(1) as pool:
                seconds, peak = pool.submit(write, count, path).result()
            print(f"{count:,} answers: {path.stat().st_size / 1e6:.1f} MB")
            print(f"  written in {seconds:.1f} s of CPU, with a peak of {peak:.0f} MB")
            times = open_in_chromium(path)
        for name, (wall, cpu) in zip(("opened", "all unpacked"), times, strict=True):
            print(f"  {name} in {wall:.1f} s, and {cpu:.1f} s of CPU", flush=True)


if __name__ == "__main__":
    main()

"""False alarms and cost of the leak check, and what the citation finder finds.

Usage: python benchmarks/leak_false_alarms.py FOLDER

FOLDER holds expertqa.jsonl and deep-research.jsonl. No URL in them is requested.
"""

import json
import random
import re
import sys
import time
from pathlib import Path
from statistics import median

from judgefetch_allowlist.rules.citations import find_urls, given_urls
from judgefetch_allowlist.rules.leaks import ProtectedText
from judgefetch_allowlist.rules.urls import MAX_URL_LENGTH, parse_url


def milliseconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return (time.process_time() - start) * 1000


def evidence(row):
    return [text for claim in row["claims"] for text in claim["evidence"]]


def cited(row):
    return [parse_url(url).without_query() for url in given_urls(row["attribution"])]


def false_alarms(rows):
    for name, remove in [("as it is", r"(?!)"), ("without URL lines", r"(?m)^\[\d+\] http.*$")]:
        texts = [[re.sub(remove, "", text) for text in evidence(row)] for row in rows]
        report(f"ExpertQA, evidence {name}", texts, [cited(row) for row in rows])
    report("ExpertQA, question", [[row["question"]] for row in rows], [cited(row) for row in rows])


def false_alarms_in_reports(rows):
    """A report's own prose, which names its sources' titles, stands in for a document."""
    urls = [[parse_url(url).without_query() for url in find_urls(row["answer"])] for row in rows]
    report("Reports, question", [[row["prompt"]] for row in rows], urls)
    prose = [[re.sub(r"http\S+", "", row["answer"])] for row in rows]
    report("Reports, their own prose and titles without URLs", prose, urls)


def report(name, texts, urls):
    held = slugs = answers = 0
    for values, cited_urls in zip(texts, urls, strict=True):
        protected = ProtectedText(values)
        leaking = list(filter(protected.leaks, cited_urls))
        held += len(leaking)
        slugs += sum(map(protected.is_only_in_slug, leaking))
        answers += bool(leaking)
    total = sum(map(len, urls))
    print(
        f"{name}: {held} of {total} URLs held back ({held / total:.1%}), in {answers} of "
        f"{len(urls)} answers; {slugs} taken for slugs, and {held - slugs} would fail their answer"
    )


def cost(rows):
    urls = random.Random(0).sample([url for row in rows for url in cited(row)], 100)
    prose = re.sub(r"http\S+", "", " ".join(text for row in rows for text in evidence(row)))
    for size in (10**6, 10**7):
        # Shuffled, since a repeated text would make a smaller index.
        text = " ".join(random.Random(0).choices(prose.split(), k=size // 5))[:size]
        new = median(milliseconds(ProtectedText, [text]) for _ in urls)
        first = median(milliseconds(ProtectedText([text]).leaks, url) for url in urls[:10])
        protected = ProtectedText([text])
        index = max(milliseconds(protected.leaks, url) for url in urls)
        later = median(milliseconds(protected.leaks, url) for url in urls)
        slug = "-".join(re.findall("[a-z]+", prose))
        longest = parse_url(f"https://ref.example/{slug}"[:MAX_URL_LENGTH])
        print(
            f"{size:,} characters, ms: new {new:.3f}, first check {first:.2f}, "
            f"index {index:.0f}, later checks {later:.3f}, "
            f"longest URL {milliseconds(ProtectedText([text]).leaks, longest):.0f}"
        )


def citations(answers):
    # The target of a Markdown link, and a URL that ends its line, need no judgement.
    plain = re.compile(r"\]\((https?://[^\s()]+)\)|\s(https?://[^\s()\[\]]+[\w/])\s*$", re.M)
    expected = [{"".join(groups) for groups in plain.findall(text)} for text in answers]
    found = [set(find_urls(text)) for text in answers]
    missed = sum(len(want - got) for want, got in zip(expected, found, strict=True))
    print(
        f"{sum(map(len, found))} URLs in {len(answers)} reports; missed {missed} of "
        f"{sum(map(len, expected))} plainly delimited ones; "
        f"{median(milliseconds(find_urls, text) for text in answers):.2f} ms a report"
    )


def load(name):
    with Path(sys.argv[1], name).open(encoding="utf-8") as lines:
        return list(map(json.loads, lines))


if __name__ == "__main__":
    expertqa = load("expertqa.jsonl")
    false_alarms(expertqa)
    reports = load("deep-research.jsonl")
    false_alarms_in_reports(reports)
    cost(expertqa)
    citations([row["answer"] for row in reports])

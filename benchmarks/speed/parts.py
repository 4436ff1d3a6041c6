"""Where a fetch's time goes. Each part runs alone, so together they come to less than the whole."""

import hashlib
import os

from origin import html_pages, prose
from rig import race, report
from selectolax.lexbor import LexborHTMLParser
from tool import bare_client

from judgefetch._base.deadline import Deadline
from judgefetch._call.fetcher import runtime_of
from judgefetch._egress.network import Network
from judgefetch._egress.policy import load_policy
from judgefetch._egress.sidecar import ToolNote
from judgefetch._egress.steps import admit
from judgefetch._ledger.attempt import Attempt
from judgefetch._ledger.budget import Budget
from judgefetch._ledger.step_result import StepResult
from judgefetch._text import read_page


def parts(rig):
    plain = {"/plain": prose(50_000).encode()}
    html = {f"/html/{n}": page for n, page in enumerate(html_pages(rig.pages))}
    _split(rig, "50 KB of text", plain, "text/plain; charset=utf-8", str, repeat=200)
    _split(rig, "HTML", html, "text/html", lambda text: LexborHTMLParser(text).text(), repeat=1)


def _split(rig, name, bodies, kind, parse, repeat):
    runtime, client = runtime_of(rig.fetcher()), bare_client(rig)
    policy = load_policy(runtime.config)
    network = Network(runtime.config, policy.admit_addresses)

    def record(path, body):
        attempt = Attempt(runtime.ledger, rig.ours + path, Budget("c", 10**9))
        found = StepResult(None, evidence={"body": body + os.urandom(4)})
        assert attempt.finish(attempt.begin().then(lambda _: found)).value is None

    def request(path, _):
        network.get(admit(rig.ours + path, policy), Deadline(5), ToolNote("att_0"))

    each = {
        "peer": lambda path, _: parse(client.get(rig.theirs + path).text),
        "rules and request": request,
        "text and flags": lambda _, body: read_page(body, kind, Deadline(5)),
        "ledger": record,
        "of which SHA-256": lambda _, body: hashlib.sha256(body),
    }
    runs = {part: lambda f=f: [f(*page) for page in bodies.items()] for part, f in each.items()}
    times = race(runs, repeat, rounds=5)
    for part in list(each)[1:]:
        report(f"{name}: {part} / the peer's whole", times[part], times["peer"])

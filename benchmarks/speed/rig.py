"""The origin, our tool set up for it, and interleaved timing."""

import json
import ssl
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import trustme

from judgefetch import Fetcher
from judgefetch_fixtures import Lab

ROUNDS = 7


class Rig(ExitStack):
    """We reach the origin by name, through every guard. Peers are given its loopback address."""

    def __init__(self, pages):
        super().__init__()
        self.pages = pages
        lab = self.enter_context(Lab())
        lab.host("bench.example", ["127.0.0.1"])
        self.folder = lab.folder
        self.ca_file, certificate = self.folder / "bench-ca.pem", self.folder / "origin.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        issued = authority.issue_cert("bench.example", "127.0.0.1")
        issued.private_key_and_cert_chain_pem.write_to_path(certificate)
        self.tls = ssl.create_default_context(cafile=self.ca_file)
        script = Path(__file__).with_name("origin.py")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.port = int(
            self.start(sys.executable, script, certificate, pages, **pipes).stdout.readline()
        )
        self.ours, self.theirs = (
            f"https://{h}:{self.port}" for h in ("bench.example", "127.0.0.1")
        )
        self.config = self.folder / "judgefetch.toml"
        self.config.write_text(
            f'allowlist = ["bench.example:{self.port}"]\n[network]\n'
            f"nameservers = {json.dumps(lab.settings()['nameservers'])}\n"
            'ca_file = "bench-ca.pem"\naddresses = { "bench.example" = ["127.0.0.0/8"] }\n'
        )

    def start(self, *command, **options):
        process = self.enter_context(subprocess.Popen([*map(str, command)], **options))
        self.callback(process.kill)
        return process

    def fetcher(self, **settings):
        return self.enter_context(Fetcher.from_config(self.config, **settings))


def race(contenders, repeat=1, rounds=ROUNDS):
    """Seconds per run of each contender, by round. Their order rotates; a warm-up is dropped."""
    times = {name: [] for name in contenders}
    names = list(contenders)
    for number in range(rounds + 1):
        shift = number % len(names)
        for name in names[shift:] + names[:shift]:
            start = time.perf_counter()
            for _ in range(repeat):
                contenders[name]()
            times[name].append((time.perf_counter() - start) / repeat)
    return {name: taken[1:] for name, taken in times.items()}


def report(work, above, below, *, at_most=None, at_least=None):
    """One row: the median of the rounds' ratios, their range, and the goal."""
    ratios = [a / b for a, b in zip(above, below, strict=True)]
    ratio, goal = statistics.median(ratios), ""
    if at_most is not None:
        goal = f"at most {at_most}: {'met' if ratio <= at_most else 'MISSED'}"
    if at_least is not None:
        goal = f"at least {at_least}: {'met' if ratio >= at_least else 'MISSED'}"
    spread = f"({min(ratios):.2f} to {max(ratios):.2f})"
    print(f"{work:<66}{ratio:>7.2f} {spread:<18}{goal}", flush=True)

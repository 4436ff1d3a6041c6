"""Compare the address and URL rules with two public references. Exits 1 on a disagreement.

Usage: python benchmarks/conformance.py IANA_FOLDER URLTESTDATA_JSON

IANA_FOLDER holds the two special-purpose address registries as CSV, and URLTESTDATA_JSON is
web-platform-tests' url/resources/urltestdata.json. Nothing is requested.

The addresses are both ends of each block and 200 seeded picks, without the blocks that embed IPv4.
"""

import csv
import json
import random
import sys
from ipaddress import ip_network
from pathlib import Path

from judgefetch_allowlist.reasons import ToolRefused
from judgefetch_allowlist.rules.addresses import is_public
from judgefetch_allowlist.rules.urls import parse_url, resolve_reference

# These are judged by the IPv4 address inside them.
EMBEDDING = [ip_network(block) for block in ("::ffff:0:0/96", "64:ff9b::/96", "2002::/16")]


def address_disagreements(folder):
    reachable = {}
    for path in sorted(folder.glob("*.csv")):
        for row in csv.DictReader(path.read_text().splitlines(keepends=True)):
            for block in row["Address Block"].split(","):
                reachable[ip_network(block.split()[0])] = row["Globally Reachable"] == "True"
    rng, wrong, tried = random.Random(0), [], 0
    for block in reachable.keys() - EMBEDDING:
        for address in [block[0], block[-1]] + [
            block[rng.randrange(block.num_addresses)] for _ in range(200)
        ]:
            narrowest = max((b for b in reachable if address in b), key=lambda b: b.prefixlen)
            tried += 1
            if is_public(address) != reachable[narrowest]:
                wrong.append(address)
    print(f"addresses: {len(reachable)} blocks, {tried} addresses, {len(wrong)} disagree")
    return wrong


def url_disagreements(path):
    cases = [case for case in json.loads(path.read_text()) if isinstance(case, dict)]
    wrong, accepted = [], 0
    for case in cases:
        try:
            text, base = case["input"], case.get("base") or ""
            # A relative URL is only ever a redirect's, so its base is always https.
            if base.startswith("https:"):
                text = resolve_reference(parse_url(base), text)
            elif base and "://" not in text:
                continue
            host = parse_url(text).host
        except ToolRefused:
            continue
        accepted += 1
        if case.get("failure") or host != case["hostname"].removesuffix("."):
            wrong.append((case["input"], case.get("base"), host))
    print(f"URLs: {len(cases)} cases, {accepted} accepted, {len(wrong)} disagree about the host")
    return wrong


if __name__ == "__main__":
    found = address_disagreements(Path(sys.argv[1])) + url_disagreements(Path(sys.argv[2]))
    sys.exit("\n".join(map(str, found)) or 0)

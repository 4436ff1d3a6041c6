"""How much of the real answers' citations `verify --web` reads, against stand-ins in the lab.

    python benchmarks/web.py DATA_FOLDER

No cited URL is contacted. Each is served by the lab, with a behaviour chosen by its hash: plainly,
by a redirect (to a slash, to `www.`, to a publisher or to a private address), after one 429, or as
a 403 or 404. A URL with a query needs it, and one that ends in `.pdf` is a PDF.
"""

import io
import json
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from judgefetch_fixtures import Lab, Reply

TEXT = "This page stands in for the cited one, and has a few ordinary sentences of its own. " * 8
SHARES = {"slash": 10, "www": 10, "resolver": 8, "429": 5, "403": 5, "404": 5, "private": 1}
KINDS = [kind for kind, share in SHARES.items() for _ in range(share)]
UNREADABLE = ("403", "404", "private")


def page_key(host, path):
    return host.lower().removeprefix("www."), unquote(path).rstrip("/")


def kind_of(host, path):
    if "doi.org" in host:
        return "resolver"
    number = zlib.crc32("".join(page_key(host, path)).encode(errors="replace")) % 100
    return KINDS[number] if number < len(KINDS) else "plain"


def pdf():
    writer, content = PdfWriter(), DecodedStreamObject()
    content.set_data(f"BT /F 9 Tf 20 700 Td ({TEXT}) Tj ET".encode())
    font = {"/Subtype": NameObject("/Type1"), "/BaseFont": NameObject("/Helvetica")}
    for name in (None, "/F", "/Font"):
        font = DictionaryObject(
            {NameObject(k): v for k, v in ({name: font} if name else font).items()}
        )
    page = writer.add_blank_page(600, 800)
    page[NameObject("/Resources")] = font
    page.replace_contents(content)
    writer.write(file := io.BytesIO())
    return file.getvalue()


class Web:
    def __init__(self, needs_query):
        self.needs_query, self.throttled, self.pdf = needs_query, set(), pdf()

    def __call__(self, request):
        host, (path, _, query) = request.host, request.target.partition("?")
        key, kind = page_key(host, path), kind_of(host, path)
        suffix = f"?{query}" if query else ""
        if host == "publisher.test":
            return Reply(TEXT) if query else Reply(status=400)
        if key in self.needs_query and not query:
            return Reply(status=400)
        if kind in ("403", "404"):
            return Reply(status=int(kind))
        if kind == "429" and key not in self.throttled:
            self.throttled.add(key)
            return Reply(status=429, headers={"Retry-After": "1"})
        location = {
            "slash": None if path.endswith("/") else f"{path}/{suffix}",
            "www": None if host.startswith("www.") else f"https://www.{host}{path}{suffix}",
            "resolver": f"https://publisher.test/article?id={zlib.crc32(path.encode())}",
            "private": "https://intranet.test/",
        }.get(kind)
        if location:
            return Reply(status=302, headers={"Location": location})
        if key[1].lower().endswith(".pdf"):
            label = "application/pdf" if len(path) % 2 else "application/octet-stream"
            return Reply(self.pdf, content_type=label)
        return Reply(TEXT)


def verify(answers, folder, *options):
    command = [sys.executable, "-m", "judgefetch", "verify", answers, "-o", "r.jsonl", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    rows = map(json.loads, Path(folder, "r.jsonl").read_text().splitlines())
    return done, {c["url"]: c for row in rows for c in row["citations"] if "://" in c["url"]}


def measure(answers):
    with Lab() as lab, tempfile.TemporaryDirectory() as folder:
        # A first run with nothing allowed sends nothing, and lists what is cited.
        lab.write_config(folder, ["nothing.test"])
        cited = {url: urlsplit(url) for url in verify(answers, folder)[1]}
        with_query = Counter()
        for parts in cited.values():
            has_own = any(
                p and not p.startswith(("utm_", "srsltid", "gclid")) for p in parts.query.split("&")
            )
            with_query[page_key(parts.hostname or "", parts.path)] += 1 if has_own else -99
        lab.host("*")
        lab.host("intranet.test", ["10.0.0.5"])
        lab.route("https://*/*", Web({key for key, count in with_query.items() if count > 0}))
        done, found = verify(answers, folder, "--web")
        private = [address for address, _ in lab.dialled if not ip_address(address).is_global]
    kinds = {url: kind_of(parts.hostname or "", parts.path) for url, parts in cited.items()}
    readable = [url for url, kind in kinds.items() if kind not in UNREADABLE]
    # A page counts as read unless its own fetch failed, whatever its claim's other pages did.
    missed = [url for url in readable if "flags" not in found[url]]
    print(f"{answers.name}: {len(cited):,} URLs ({dict(Counter(kinds.values()))})")
    print(f"  read {len(readable) - len(missed):,} of {len(readable):,} that a browser could")
    print(f"  not read: {dict(Counter(found[url]['reason'] for url in missed))}")
    print(f"  connections to a private address: {len(private)}")
    print(f"  exit status {done.returncode}, lines printed: {len(done.stdout.splitlines()):,}")


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1], "answers").absolute().glob("*.jsonl")):
        measure(path)

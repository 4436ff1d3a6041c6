"""Coverage-guided fuzzing of our own parsers. It opens no socket.

    pip install atheris
    python tests/fuzz/fuzz.py citations|allowlist|urls|gunzip -max_total_time=60

A crash leaves its input in crash-HASH. Give that file in place of the option to run it again.
"""

import gzip
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import atheris

with atheris.instrument_imports(include=["judgefetch", "judgefetch_allowlist"]):
    from judgefetch._base.deadline import Deadline
    from judgefetch._egress.body import gunzip
    from judgefetch._egress.policy import Policy
    from judgefetch._egress.steps import admit
    from judgefetch_allowlist.reasons import FetchError, InputError, ToolRefused
    from judgefetch_allowlist.rules.citations import iter_urls
    from judgefetch_allowlist.rules.entries import Allowlist
    from judgefetch_allowlist.rules.leaks import ProtectedText
    from judgefetch_allowlist.rules.urls import host_of, parse_url

POLICY = Policy(Allowlist(["ref.example", "https://paste.example/raw?id=7"]))
PROTECTED = ProtectedText(
    ["A sentence that is long enough to be matched by its runs.", "short-key"]
)
LIMIT = 10_000


def citations(data):
    text = data.decode(errors="surrogateescape")
    for start, end, url in iter_urls(text):
        assert 0 <= start < end <= len(text)
        assert url


def allowlist(data):
    try:
        entries = Allowlist(data.decode(errors="replace").split("\n"))
    except InputError as error:
        assert "\n" not in str(error)
        return
    for url in entries.exact:
        assert admit(str(url), Policy(entries)).exact


def urls(data):
    text = data.decode(errors="surrogateescape")
    host_of(text)
    try:
        url = parse_url(text)
    except ToolRefused:
        return
    assert parse_url(str(url)) == url, "the canonical form is not stable"
    assert urlsplit(str(url)).hostname == url.host.strip("[]"), "another parser reads another host"
    assert all("!" <= character <= "~" for character in url.request_target)
    PROTECTED.leaks(url)
    with suppress(ToolRefused):
        sent = admit(text, POLICY).sent
        assert sent.port == 443
        assert (sent.host, sent.query) in {("ref.example", ""), ("paste.example", "id=7")}


def decompression(data):
    with suppress(FetchError):
        body = gunzip(data, LIMIT, Deadline(10))
        assert len(body) <= LIMIT
        assert body == gzip.decompress(data.rstrip(b"\r\n ") or data)


TARGETS = {
    "citations": (
        citations,
        [
            b'See [a](https://ref.example/a_(b) "t"), <https://ref.example/c>.',
            b'<a href="http://ref.example/?a=1&amp;b=2">x</a>\n[1]: https://ref.example/d',
            "见https://ref.example/書，(https://[::1]/)".encode(),
        ],
    ),
    "allowlist": (allowlist, [b"ref.example # a\nref.example:8443\nhttps://a.example/v?id=7\n"]),
    "urls": (
        urls,
        [
            b"https://ref.example/a/%2e%2E/%41%zz?utm_source=x&b=%7e#c",
            b"https://paste.example/raw?id=7",
            b"http://u:p@[::ffff:10.0.0.5]:80\\@0x7f.1/",
            "https://www.straße.example./c2hvcnQta2V5".encode(),
        ],
    ),
    "gunzip": (decompression, [gzip.compress(b"page") * 2, gzip.compress(bytes(LIMIT + 1))]),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(__doc__)
    target, seeds = TARGETS[sys.argv.pop(1)]
    with tempfile.TemporaryDirectory(prefix="fuzz-") as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        is_rerun = any(not argument.startswith("-") for argument in sys.argv[1:])
        atheris.Setup([*sys.argv, "-timeout=20", *([] if is_rerun else [corpus])], target)
        atheris.Fuzz()

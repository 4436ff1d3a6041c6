"""Whether a URL would send out protected text. A tripwire: it knows the common encodings only.

The URL is decoded, rather than the text encoded, so that a new `ProtectedText` costs nothing.
"""

import re
from binascii import a2b_base64
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from os.path import commonprefix
from urllib.parse import unquote

from judgefetch_allowlist.reasons import ToolRefused
from judgefetch_allowlist.rules.citations import find_urls
from judgefetch_allowlist.rules.runs import RUN, Runs, windows
from judgefetch_allowlist.rules.urls import Url, parse_url

_PERCENT_LAYERS = 3
_NOT_BASE64 = re.compile(r"[^A-Za-z0-9+/_-]+")
_SEPARATORS = re.compile(r"[^A-Za-z0-9]+")
_HEX = re.compile(r"[0-9a-fA-F]{2,}")
_UNDECODABLE = re.compile("[\udc80-\udcff]+")


class ProtectedText:
    """The `protect` values of one grading call."""

    def __init__(self, values: Iterable[str]) -> None:
        self._values = [value for value in values if value and not value.isspace()]
        stripped = [value.strip() for value in self._values]
        self._short = _ShortValues(value for value in stripped if len(value) < RUN)
        self._long = Runs(value for value in self._values if len(value) >= RUN)
        self._shortest = min([RUN, *map(len, stripped)])
        self._targets: dict[str, set[str]] = {}

    def leaks(self, url: Url) -> bool:
        """`url` is what would be sent."""
        if not self._values:
            return False
        readings = _readings(url.authority + url.request_target, self._shortest)
        whole = self._short.found_in(readings) or self._in_host(url.host)
        if not (whole or self._long.found_in(readings)):
            return False
        linked = self._linked_targets(url)
        if url.request_target in linked:
            return False
        if whole or not linked:
            return True
        # A start that this URL shares with the text's own links is no secret from their site.
        shared = max((commonprefix([url.path, other]) for other in linked), key=len)  # noqa: RUF071
        # Half a run of it stays, in case the data begins as one of those links happens to.
        rest = url.request_target[max(0, len(shared) - RUN // 2) :]
        return self._long.found_in(_readings(rest, RUN))

    def _in_host(self, host: str) -> bool:
        """A name loses its letter case, and its labels are too short to hold much each."""
        names = {host, host.replace(".", "")}
        if self._lower_short.found_in(names):
            return True
        return len(host) >= RUN and self._lower_long.found_in(names)

    @cached_property
    def _lower_short(self) -> "_ShortValues":
        return _ShortValues(value.lower() for value in self._short.values)

    @cached_property
    def _lower_long(self) -> Runs:
        return Runs(value.lower() for value in self._values)

    def _linked_targets(self, url: Url) -> set[str]:
        """The paths on this site that the text itself links to, with and without their queries."""
        site = _site(url)
        if site not in self._targets:
            links = [link for link in self._links if _site(link) == site]
            # Reference lists often leave the scheme out.
            name = re.escape(site)
            bare = re.compile(rf"{name}(?<![\w./@-]{name})/\S*")
            rests = (rest for value in self._values for rest in bare.findall(value))
            links += _parsed(link for rest in rests for link in find_urls(f"https://{rest}")[:1])
            self._targets[site] = {t for link in links for t in (link.path, link.request_target)}
        return self._targets[site]

    @cached_property
    def _links(self) -> list[Url]:
        return list(_parsed(url for value in self._values for url in find_urls(value)))


class _ShortValues:
    """Values shorter than a run. One of them leaks only if all of it is in the URL."""

    def __init__(self, values: Iterable[str]) -> None:
        self.values = set(values)
        self._sizes = set(map(len, self.values))

    def found_in(self, strings: Collection[str]) -> bool:
        if len(self.values) <= RUN:
            return any(value in string for value in self.values for string in strings)
        return any(not self.values.isdisjoint(windows(strings, size)) for size in self._sizes)


def _site(url: Url) -> str:
    return url.host.removeprefix("www.")


def _parsed(urls: Iterable[str]) -> Iterator[Url]:
    for url in urls:
        with suppress(ToolRefused):
            yield parse_url(url)


def _readings(sent: str, shortest: int) -> set[str]:
    """Each stretch of text, of at least `shortest` characters, that `sent` decodes to."""
    plain = _percent_decoded(sent)
    # A slash is a digit of base64, or else it cuts the data into path segments.
    packed = plain | {_unquote(sent.replace("/", ""))} | {text.replace("/", "") for text in plain}
    decoded = {data for text in packed for data in (*_from_base64(text), *_from_hex(text))}
    stretches = _UNDECODABLE.split(b"\xff".join(decoded).decode(errors="surrogateescape"))
    return plain.union(*(_percent_decoded(text) for text in stretches if len(text) >= shortest))


def _percent_decoded(text: str) -> set[str]:
    """Every layer, since the protected text may hold escapes and plus signs of its own."""
    layers = {text}
    if "%" in text or "+" in text:
        for _ in range(_PERCENT_LAYERS):
            layers |= {_unquote(form) for old in layers for form in (old, old.replace("+", " "))}
    return layers


def _unquote(text: str) -> str:
    return unquote(text, errors="surrogateescape")


def _from_base64(text: str) -> Iterator[bytes]:
    digits = _NOT_BASE64.sub("", text).replace("-", "+").replace("_", "/")
    for offset in range(4):
        aligned = digits[offset:]
        yield a2b_base64(aligned + "A" * (-len(aligned) % 4))


def _from_hex(text: str) -> Iterator[bytes]:
    for digits in _HEX.findall(_SEPARATORS.sub("", text)):
        for aligned in (digits, digits[1:]):
            yield bytes.fromhex(aligned[: len(aligned) // 2 * 2])

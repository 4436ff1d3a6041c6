"""Whether a URL would send out protected text. A tripwire: it knows the common encodings only.

The URL is decoded, rather than the text encoded, so that a new `ProtectedText` costs nothing.
Each decoding is compared twice: as it is written, and by its letters and digits alone.
"""

import re
from binascii import a2b_base64
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from os.path import commonprefix
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import unquote

from judgefetch_allowlist.reasons import ToolRefused
from judgefetch_allowlist.rules.citations import find_urls
from judgefetch_allowlist.rules.runs import Runs, windows
from judgefetch_allowlist.rules.urls import Url, parse_url

_RUN = 40
_RUN_OF_LETTERS = 30
"""Nine times in ten, 40 characters of prose hold this many letters and digits."""
_FEWEST_LETTERS = 4
"""A value with fewer is compared only as written, since most URLs hold those letters by chance."""

_PERCENT_LAYERS = 3
_NOT_BASE64 = re.compile(r"[^A-Za-z0-9+/_-]+")
_SEPARATORS = re.compile(r"[^A-Za-z0-9]+")
_HEX = re.compile(r"[0-9a-fA-F]{2,}")
_UNDECODABLE = re.compile("[\udc80-\udcff]+")
_NOT_ASCII = re.compile(r"([^\0-\x7f]+)")
_NOT_ASCII_ESCAPE = re.compile(r"%[89a-fA-F][0-9a-fA-F]")
_ASCII_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum())
_ASCII_LOWER_CASE = bytes(range(256)).lower()


class ProtectedText:
    """The `protect` values of one grading call."""

    def __init__(self, values: Iterable[str]) -> None:
        self._values = [value for value in values if value and not value.isspace()]
        self._targets_by_site: dict[str, set[str]] = {}

    def leaks(self, url: Url) -> bool:
        """Say whether `url`, which is what would be sent, holds protected text."""
        if not self._values:
            return False
        readings = self._readings_of(url.authority + url.request_target)
        holds_short_value = self._holds_short_value(readings)
        if not (holds_short_value or self._holds_run(readings)):
            return False
        linked = self._linked_targets(url)
        if url.request_target in linked:
            return False
        if holds_short_value or not linked:
            return True
        # A start that this URL shares with the text's own links is no secret from their site.
        shared = max((commonprefix([url.path, other]) for other in linked), key=len)  # noqa: RUF071
        # Half a run of it stays, in case the data begins as one of those links happens to.
        start = max(0, len(shared) - _RUN_OF_LETTERS // 2)
        rest = url.request_target[start:]
        return self._holds_run(self._readings_of(rest))

    def is_only_in_slug(self, url: Url) -> bool:
        """Say whether a URL leaks, but may be honest: a page that is named after its title.

        It may if only the words of its path match. Text that is copied letter for letter, is
        encoded, or stands in the host or the query is no slug.
        """
        if not self.leaks(url):
            return False
        # A title in another script has to be escaped, and may need no separators.
        ascii_path = _NOT_ASCII_ESCAPE.sub("/", url.path)
        copied = self._readings_of(url.authority + ascii_path).written
        if self._written.has_short_value_in(copied) or self._written.has_run_in(copied):
            return False
        elsewhere = self._readings_of(url.authority).written
        elsewhere |= self._readings_of(url.query).written
        elsewhere |= _unpacked(ascii_path, self._shortest)
        readings = _Readings.of(elsewhere)
        return not (self._holds_short_value(readings) or self._holds_run(readings))

    def _readings_of(self, sent: str) -> "_Readings":
        return _Readings.of(_percent_decoded(sent) | _unpacked(sent, self._shortest))

    @property
    def _shortest(self) -> int:
        return min(self._written.shortest, self._letters.shortest)

    def _holds_short_value(self, readings: "_Readings") -> bool:
        if self._written.has_short_value_in(readings.written):
            return True
        return self._letters.has_short_value_in(readings.letters)

    def _holds_run(self, readings: "_Readings") -> bool:
        if self._written.has_run_in(readings.written):
            return True
        return self._letters.has_run_in(readings.letters)

    @cached_property
    def _written(self) -> "_ProtectedValues":
        """The values as written, which catch text that is mostly punctuation, such as code."""
        return _ProtectedValues(self._values, _RUN)

    @cached_property
    def _letters(self) -> "_ProtectedValues":
        """The values by their letters and digits alone."""
        spellings = map(_letters_of, self._values)
        long_enough = [letters for letters in spellings if len(letters) >= _FEWEST_LETTERS]
        return _ProtectedValues(long_enough, _RUN_OF_LETTERS)

    def _linked_targets(self, url: Url) -> set[str]:
        """Return the paths on this site that the text links to, with and without their queries."""
        site = _site(url)
        if site not in self._targets_by_site:
            targets = set()
            for link in self._links_to(site):
                targets.add(link.path)
                targets.add(link.request_target)
            self._targets_by_site[site] = targets
        return self._targets_by_site[site]

    def _links_to(self, site: str) -> Iterator[Url]:
        for link in self._links:
            if _site(link) == site:
                yield link
        # Reference lists often leave the scheme out.
        name = re.escape(site)
        without_scheme = re.compile(rf"{name}(?<![\w./@-]{name})/\S*")
        for value in self._values:
            for mention in without_scheme.findall(value):
                yield from _parsed(find_urls(f"https://{mention}")[:1])

    @cached_property
    def _links(self) -> list[Url]:
        links: list[Url] = []
        for value in self._values:
            links += _parsed(find_urls(value))
        return links


class _Readings(NamedTuple):
    """What a URL decodes to."""

    written: set[str]
    letters: set[str]

    @classmethod
    def of(cls, written: set[str]) -> "_Readings":
        return cls(written, {_letters_of(text) for text in written})


class _ProtectedValues:
    """Protected values in one spelling. One that is shorter than a run leaks only whole."""

    def __init__(self, values: Collection[str], run: int) -> None:
        stripped = [value.strip() for value in values]
        self._short = {value for value in stripped if len(value) < run}
        self._sizes = {len(value) for value in self._short}
        self._runs = Runs((value for value in values if len(value) >= run), run)
        self.shortest = min([run, *self._sizes])

    def has_short_value_in(self, strings: Collection[str]) -> bool:
        if len(self._short) <= _RUN:  # With so few, a search for each is the quicker way.
            return self._search_for_each(strings)
        return any(not self._short.isdisjoint(windows(strings, size)) for size in self._sizes)

    def has_run_in(self, strings: Collection[str]) -> bool:
        return self._runs.found_in(strings)

    def _search_for_each(self, strings: Collection[str]) -> bool:
        for value in self._short:
            for string in strings:
                if value in string:
                    return True
        return False


def _letters_of(text: str) -> str:
    """Keep only the letters and digits, in lower case and without accents."""
    # Most text is nearly all ASCII, and bytes are translated many times faster than a string.
    encoded = text.encode(errors="ignore").translate(_ASCII_LOWER_CASE, _ASCII_SEPARATORS)
    if encoded.isascii():
        return encoded.decode()
    parts = _NOT_ASCII.split(encoded.decode())
    for index in range(1, len(parts), 2):  # Every second part is one that is not ASCII.
        parts[index] = "".join(map(_plain_letter, parts[index]))
    return "".join(parts)


@lru_cache(maxsize=1 << 14)
def _plain_letter(character: str) -> str:
    # One at a time, since normalising a long row of accents takes quadratic time.
    decomposed = normalize("NFKD", character).upper().casefold()
    return normalize("NFC", "".join(filter(str.isalnum, decomposed)))


def _site(url: Url) -> str:
    return url.host.removeprefix("www.")


def _parsed(urls: Iterable[str]) -> Iterator[Url]:
    for url in urls:
        with suppress(ToolRefused):
            yield parse_url(url)


def _unpacked(sent: str, shortest: int) -> set[str]:
    """Decode base64 and hex, and give each stretch of at least `shortest` characters."""
    plain = _percent_decoded(sent)
    # A slash is a digit of base64, or else it cuts the data into path segments.
    packed = plain | {_unquote(sent.replace("/", ""))}
    packed |= {text.replace("/", "") for text in plain}
    decoded: set[bytes] = set()
    for text in packed:
        decoded.update(_from_base64(text))
        decoded.update(_from_hex(text))
    # No UTF-8 holds this byte, so it keeps the decodings apart.
    joined = b"\xff".join(decoded).decode(errors="surrogateescape")
    stretches: set[str] = set()
    for stretch in _UNDECODABLE.split(joined):
        if len(stretch) >= shortest:
            stretches |= _percent_decoded(stretch)
    return stretches


def _percent_decoded(text: str) -> set[str]:
    """Return the text and each of its decodings, since protected text may hold % and + itself."""
    layers = {text}
    if "%" in text or "+" in text:
        for _ in range(_PERCENT_LAYERS):
            for layer in list(layers):
                layers.add(_unquote(layer))
                layers.add(_unquote(layer.replace("+", " ")))
    return layers


def _unquote(text: str) -> str:
    return unquote(text, errors="surrogateescape")


def _from_base64(text: str) -> Iterator[bytes]:
    """Decode the text from each offset at which the data could start."""
    digits = _NOT_BASE64.sub("", text).replace("-", "+").replace("_", "/")
    for offset in range(4):
        aligned = digits[offset:]
        padding = "A" * (-len(aligned) % 4)
        yield a2b_base64(aligned + padding)


def _from_hex(text: str) -> Iterator[bytes]:
    """Decode each row of hex digits, from its first digit and from its second."""
    for digits in _HEX.findall(_SEPARATORS.sub("", text)):
        for aligned in (digits, digits[1:]):
            even_length = len(aligned) // 2 * 2
            yield bytes.fromhex(aligned[:even_length])

"""One parse of a URL, as a browser does it. Everything else takes the parts, never the string."""

import re
import string
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from types import MappingProxyType
from typing import NamedTuple, cast

import ada_url

from judgefetch_allowlist.reasons import Reason, ToolRefused

MAX_URL_LENGTH = 65_536
HTTPS_PORT = 443

_LONGEST_REMEMBERED = 1_000
_PARTS = ("protocol", "username", "password", "hostname", "port", "pathname", "search")
_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_ESCAPE = re.compile(r"%([0-9a-fA-F]{2})?")
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
# Writers escape these or not as they please, and in a path they mean the same either way.
_PATH_MARKS = _UNRESERVED | frozenset("!'()*")
_TRACKING = re.compile(
    r"(utm_\w*|[dgy]clid|fbclid|msclkid|twclid|ttclid|[gw]braid|gad_source|srsltid|igshid"
    r"|mc_[ce]id|mkt_tok|_hsenc|_hsmi|_ga|_gl)(=|$)",
    re.IGNORECASE,
)


class Url(NamedTuple):
    """An https URL in canonical form: two spellings of one URL are equal."""

    host: str
    """Lower-case ASCII with no trailing dot. An IPv6 address keeps its brackets."""
    port: int
    path: str
    query: str

    @property
    def address(self) -> IPv4Address | IPv6Address | None:
        """The host as an address, if it is a literal one."""
        if self.host[-1] in "]0123456789":
            with suppress(ValueError):
                return ip_address(self.host.strip("[]"))
        return None

    @property
    def authority(self) -> str:
        if self.port == HTTPS_PORT:
            return self.host
        return f"{self.host}:{self.port}"

    @property
    def request_target(self) -> str:
        if self.query:
            return f"{self.path}?{self.query}"
        return self.path

    def without_query(self) -> "Url":
        if self.query:
            return self._replace(query="")
        return self

    def __str__(self) -> str:
        return f"https://{self.authority}{self.request_target}"


def parse_url(text: str) -> Url:
    """Put a URL in canonical form.

    It may be refused as `invalid_url`, `scheme_not_allowed` or `userinfo_in_url`.
    """
    parts = _split(text)
    _require_http(parts["protocol"])
    host = _valid_host(parts["hostname"])
    if parts["port"] == "0":
        raise ToolRefused(Reason.INVALID_URL, "0 is not a port")
    _require_no_userinfo(parts["username"], parts["password"])
    query = _canonical_query(parts["search"].removeprefix("?"))
    path = _normalise_escapes(parts["pathname"], _PATH_MARKS)
    if len(path) + len(query) > MAX_URL_LENGTH:
        raise ToolRefused(Reason.INVALID_URL, f"escaped, it is over {MAX_URL_LENGTH:,} characters")
    port = int(parts["port"] or HTTPS_PORT)
    return Url(host, port, path, query)


def _canonical_query(query: str) -> str:
    """Give each escape one spelling, and drop empty and tracking parameters."""
    kept = []
    for pair in _normalise_escapes(query, _UNRESERVED).split("&"):
        if pair and not _TRACKING.match(pair):
            kept.append(pair)
    return "&".join(kept)


def _require_http(protocol: str) -> None:
    if protocol not in ("http:", "https:"):
        raise ToolRefused(Reason.SCHEME_NOT_ALLOWED, "no setting allows other schemes than http(s)")


def _require_no_userinfo(username: str, password: str) -> None:
    if username or password:
        raise ToolRefused(Reason.USERINFO_IN_URL, "no setting allows user@ in a URL")


def host_of(text: str) -> str | None:
    """Return the host to log for a URL, even one that is refused for its scheme or userinfo."""
    try:
        return _valid_host(_split(text)["hostname"])
    except ToolRefused:
        return None


def www_twin(host: str) -> str:
    """Return the same name without its `www.`, or with one."""
    if host.startswith("www."):
        return host.removeprefix("www.")
    return f"www.{host}"


def resolve_reference(base: Url, reference: str) -> str:
    """Return the URL that a Location header names. A malformed one is kept, to be refused."""
    try:
        return ada_url.join_url(str(base), reference)
    except ValueError:
        return reference


def _split(text: str) -> Mapping[str, str]:
    """Split a URL into `_PARTS`."""
    # A fetch asks about its URL five times, and each parse is a dozen calls into C.
    if len(text) <= _LONGEST_REMEMBERED:
        return _remembered_parts(text)
    return _parts(text)


def _parts(text: str) -> Mapping[str, str]:
    if len(text) > MAX_URL_LENGTH:
        raise ToolRefused(Reason.INVALID_URL, f"a URL has at most {MAX_URL_LENGTH:,} characters")
    try:
        return MappingProxyType(cast("dict[str, str]", ada_url.parse_url(text, _PARTS)))
    except ValueError:
        raise ToolRefused(Reason.INVALID_URL, "write it as https://host/path") from None


_remembered_parts = lru_cache(maxsize=512)(_parts)


def _valid_host(hostname: str) -> str:
    if hostname.startswith("["):
        return hostname
    # A trailing dot names the same host, but matches no certificate.
    host = hostname.removesuffix(".")
    if not _is_dns_name(host):
        raise ToolRefused(Reason.INVALID_URL, "the host is not a valid DNS name")
    return host


def _is_dns_name(host: str) -> bool:
    """Check for what ada lets through: empty or long labels, and characters that no name has."""
    if len(host) > 253 or not _NAME.fullmatch(host):
        return False
    return "xn--" not in host or _valid_idna(host)


def _valid_idna(host: str) -> bool:
    import idna  # Its tables are slow to load, and few hosts need them.

    try:
        return all(idna.ulabel(label) for label in host.split(".") if label.startswith("xn--"))
    except UnicodeError:
        return False


def _normalise_escapes(text: str, plain: frozenset[str]) -> str:
    """Spell each escape one way, so that a judge cannot signal through its choice of spelling."""

    def normalise(match: re.Match[str]) -> str:
        digits = match[1]
        if digits is None:
            return "%25"  # Left bare, it could join the next characters into a new escape.
        character = chr(int(digits, 16))
        if character in plain:
            return character
        return match[0].upper()

    return _ESCAPE.sub(normalise, text)

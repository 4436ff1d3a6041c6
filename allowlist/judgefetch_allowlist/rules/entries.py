"""The allowlist's entries."""

import hashlib
import re
from collections.abc import Iterable
from functools import cached_property

from judgefetch_allowlist.reasons import InputError, ToolRefused
from judgefetch_allowlist.rules.addresses import require_public
from judgefetch_allowlist.rules.urls import HTTPS_PORT, Url, parse_url, www_twin


class Allowlist:
    """Hosts and exact URLs. Every look-up takes constant time."""

    def __init__(self, lines: Iterable[str] = (), source: str = "allowlist") -> None:
        self.hosts: set[str] = set()
        """Every host that an entry names."""
        self.ports: set[tuple[str, int]] = set()
        """Every host and port that an entry names."""
        self.whole: set[tuple[str, int]] = set()
        """The hosts and ports where any path is allowed."""
        self.exact: set[Url] = set()
        for number, line in enumerate(lines, 1):
            entry = line.partition("#")[0].strip()
            if not entry:
                continue
            try:
                self._add(entry)
            except InputError as error:
                raise InputError(f"{source}, line {number}: {entry[:80]!r} {error}") from None

    def listed_spelling(self, url: Url) -> Url:
        """Move a URL to its host's twin with or without `www.`, if only that twin is listed."""
        if url.host in self.hosts:
            return url
        twin = www_twin(url.host)
        if twin in self.hosts:
            return url._replace(host=twin)
        return url

    @cached_property
    def digest(self) -> str:
        """A hash of what is allowed, whatever the order, spelling and comments."""
        entries = [f"{host}:{port}" for host, port in self.whole]
        entries += [str(url) for url in self.exact]
        return hashlib.sha256("\n".join(sorted(entries)).encode()).hexdigest()

    def _add(self, entry: str) -> None:
        is_exact = "://" in entry
        _require_one_entry(entry, is_exact)
        try:
            url = parse_url(entry if is_exact else f"https://{entry}")
            if url.address is not None:
                require_public(url.address)
        except ToolRefused as error:
            raise InputError(f"is refused as {error.reason}: {error.hint}") from None
        self.hosts.add(url.host)
        self.ports.add((url.host, url.port))
        if is_exact:
            self.exact.add(url)
        else:
            self.whole.add((url.host, url.port))
            self.whole.add((url.host, HTTPS_PORT))


def _require_one_entry(entry: str, is_exact: bool) -> None:
    """Refuse a line that the URL parser would take for something that its writer did not mean."""
    # The parser drops tabs, which would join two hosts into a third.
    separator = r"\s" if is_exact else r"[\s,;]"
    if re.search(separator, entry):
        raise InputError("is not one entry; write one a line, and start a comment with #")
    if is_exact:
        return
    if entry.startswith(("*", ".")):
        raise InputError("is a wildcard, and there are none; list each host")
    if re.search(r"[/\\?]", entry.removesuffix("/")):
        raise InputError("is neither a host nor a URL; drop the path, or put https:// first")

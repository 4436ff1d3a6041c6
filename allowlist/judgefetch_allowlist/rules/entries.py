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
            if entry := line.partition("#")[0].strip():
                try:
                    self._add(entry)
                except InputError as error:
                    raise InputError(f"{source}, line {number}: {entry[:80]!r} {error}") from None

    def listed_spelling(self, url: Url) -> Url:
        """Where only the host's twin with or without `www.` is listed, the URL on that twin."""
        if url.host in self.hosts:
            return url
        twin = www_twin(url.host)
        return url._replace(host=twin) if twin in self.hosts else url

    @cached_property
    def digest(self) -> str:
        """A hash of what is allowed, whatever the order, spelling and comments."""
        entries = [f"{host}:{port}" for host, port in self.whole] + list(map(str, self.exact))
        return hashlib.sha256("\n".join(sorted(entries)).encode()).hexdigest()

    def _add(self, entry: str) -> None:
        is_exact = "://" in entry
        # The URL parser drops tabs, which would join two hosts into a third.
        if re.search(r"\s" if is_exact else r"[\s,;]", entry):
            raise InputError("is not one entry; write one a line, and start a comment with #")
        if not is_exact and entry.startswith(("*", ".")):
            raise InputError("is a wildcard, and there are none; list each host")
        if not is_exact and re.search(r"[/\\?]", entry.removesuffix("/")):
            raise InputError("is neither a host nor a URL; drop the path, or put https:// first")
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
            self.whole |= {(url.host, url.port), (url.host, HTTPS_PORT)}

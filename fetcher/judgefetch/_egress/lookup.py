"""One lookup of a name's A and AAAA records, inside the deadline.

It asks the nameservers directly: the system's resolver cannot be given a deadline, and its search
domains and hosts file would turn a public-looking name into an internal one.
"""

import time
from collections.abc import Sequence
from ipaddress import ip_address

import dns.exception
import dns.message
import dns.query
import dns.rcode
import dns.resolver

from judgefetch._base.config import split_endpoint
from judgefetch._base.deadline import Deadline
from judgefetch_allowlist.reasons import FetchFailed, Reason
from judgefetch_allowlist.rules.addresses import Address

type _Server = tuple[str, int]

_FIRST_WAIT_S = 1.0
_AAAA_WAIT_S = 0.5


class Resolver:
    def __init__(self, nameservers: Sequence[str]) -> None:
        self._servers = [split_endpoint(server, 53) for server in nameservers]

    def lookup(self, host: str, deadline: Deadline) -> list[Address]:
        found = self._ask(host, "A", deadline.remaining())
        # Some nameservers never answer AAAA. That must not cost a host that has an A record.
        left = deadline.remaining()
        found += self._ask(host, "AAAA", min(left / 4, _AAAA_WAIT_S) if found else left)
        if not found:
            deadline.remaining()
            hint = f"{host} has no address; check the name, or network.nameservers"
            raise FetchFailed(Reason.DNS_FAILED, hint)
        return list(dict.fromkeys(found))

    def _ask(self, host: str, kind: str, patience: float) -> list[Address]:
        """Try each server in turn, waiting longer each round, until one answers."""
        query = dns.message.make_query(f"{host}.", kind)
        end = time.monotonic() + patience
        waiting = list(self._servers or _system_servers())
        wait = min(_FIRST_WAIT_S, patience / len(waiting))
        while waiting:
            for server in list(waiting):
                if time.monotonic() >= end:
                    return []
                try:
                    found = _exchange(query, server, min(end, time.monotonic() + wait))
                except dns.exception.Timeout:
                    continue
                except (dns.exception.DNSException, OSError, EOFError):
                    waiting.remove(server)
                    continue
                # A dead first server is then waited for once, not for every name.
                known = self._servers or waiting
                self._servers = [server, *(other for other in known if other != server)]
                return found
            wait *= 2
        return []


def _exchange(query: dns.message.Message, server: _Server, end: float) -> list[Address]:
    address, port = server
    try:
        reply = dns.query.udp(
            query,
            address,
            end - time.monotonic(),
            port,
            ignore_unexpected=True,
            ignore_errors=True,
            raise_on_truncation=True,
        )
    except dns.message.Truncated:
        reply = dns.query.tcp(query, address, end - time.monotonic(), port)
    answered = reply.rcode() in (dns.rcode.NOERROR, dns.rcode.NXDOMAIN)
    if not (answered and isinstance(reply, dns.message.QueryMessage)):
        raise dns.query.BadResponse
    return [ip_address(record.address) for record in reply.resolve_chaining().answer or ()]


def _system_servers() -> list[_Server]:
    try:
        return [(str(server), 53) for server in dns.resolver.Resolver().nameservers]
    except dns.resolver.NoResolverConfiguration:
        hint = "this machine has no nameserver; set network.nameservers"
        raise FetchFailed(Reason.DNS_FAILED, hint) from None

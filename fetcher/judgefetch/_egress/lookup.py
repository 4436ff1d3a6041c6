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

type _Nameserver = tuple[str, int]

RESOLV_CONF = "/etc/resolv.conf"
_FIRST_WAIT_S = 1.0
_AAAA_WAIT_S = 0.5
_TRIES_AFTER_ERRORS = 3
_PAUSE_AFTER_ERROR_S = 0.1


class Resolver:
    def __init__(self, nameservers: Sequence[str]) -> None:
        self._configured = [split_endpoint(server, 53) for server in nameservers]
        self._answered_last: _Nameserver | None = None

    def lookup(self, host: str, deadline: Deadline) -> list[Address]:
        servers = self._configured or _system_servers()
        found = self._ask(servers, host, "A", deadline.remaining(), _TRIES_AFTER_ERRORS)
        # Some nameservers never answer AAAA. That must not cost a host that has an A record.
        left = deadline.remaining()
        if found:
            found += self._ask(servers, host, "AAAA", min(left / 4, _AAAA_WAIT_S), tries=1)
        else:
            found = self._ask(servers, host, "AAAA", left, _TRIES_AFTER_ERRORS)
        if not found:
            deadline.remaining()
            hint = f"{host} has no address; check the name, or network.nameservers"
            raise FetchFailed(Reason.DNS_FAILED, hint)
        return list(dict.fromkeys(found))

    def _ask(
        self, servers: list[_Nameserver], host: str, kind: str, patience: float, tries: int
    ) -> list[Address]:
        """Try each server in turn, waiting longer each round, until one answers.

        A server that gives an error, such as SERVFAIL, is asked `tries` times in all.
        """
        query = dns.message.make_query(f"{host}.", kind)
        end = time.monotonic() + patience
        # A dead first server is then waited for once, and not for every name.
        left = dict.fromkeys(sorted(servers, key=lambda s: s != self._answered_last), tries)
        wait = min(_FIRST_WAIT_S, patience / len(servers))
        while waiting := [server for server in left if left[server]]:
            for server in waiting:
                pause = _PAUSE_AFTER_ERROR_S * (tries - left[server])
                if time.monotonic() + pause >= end:
                    return []
                time.sleep(pause)
                try:
                    found = _exchange(query, server, min(end, time.monotonic() + wait))
                except dns.exception.Timeout:
                    continue
                except (dns.exception.DNSException, OSError, EOFError):
                    left[server] -= 1
                    continue
                self._answered_last = server
                return found
            wait *= 2
        return []


def _exchange(query: dns.message.Message, server: _Nameserver, end: float) -> list[Address]:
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


def _system_servers() -> list[_Nameserver]:
    """Read for each lookup, since a VPN or a new lease changes them under a running process."""
    try:
        system = dns.resolver.Resolver(RESOLV_CONF)
        return [split_endpoint(str(server), system.port) for server in system.nameservers]
    except (dns.exception.DNSException, OSError, ValueError) as error:
        hint = f"{RESOLV_CONF} gives no usable nameserver ({error}); set network.nameservers"
        raise FetchFailed(Reason.DNS_FAILED, hint) from None

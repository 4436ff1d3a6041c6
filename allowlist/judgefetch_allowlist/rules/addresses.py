"""Which addresses may be dialled.

The tables are ours because `ipaddress.is_global` passes embedded private addresses and multicast,
and differs between Python versions.
"""

from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

from judgefetch_allowlist.reasons import Reason, ToolRefused

type Address = IPv4Address | IPv6Address
type Range = IPv4Network | IPv6Network


def _ranges(*blocks: str) -> tuple[Range, ...]:
    return tuple(map(ip_network, blocks))


# No setting allows these.
_NEVER = _ranges(
    "0.0.0.0/8",  # Linux dials 0.0.0.0 as loopback
    "::/128",
    "169.254.0.0/16",  # link-local, with most clouds' metadata
    "fe80::/10",
    "224.0.0.0/4",  # multicast
    "ff00::/8",
    "255.255.255.255/32",
    "100.100.100.200/32",  # Alibaba Cloud's metadata
    "168.63.129.16/32",  # Azure's platform address
    "192.0.0.192/32",  # Oracle Cloud's metadata
    "fd00:c1::a9fe:a9fe/128",
    "fd00:ec2::/32",  # AWS's metadata, DNS and pod identity
    "fd20:ce::254/128",  # Google Cloud's metadata
    "fd00:42::42/128",  # Scaleway's
    "fd00:a9fe:a9fe::1/128",  # Akamai's
)
_FAKE_IP = ip_network("198.18.0.0/15")
_GLOBAL_IPV6 = ip_network("2000::/3")
# What IANA's special-purpose registries do not call globally reachable...
_SPECIAL = _ranges(
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "240.0.0.0/4",
    "2001::/23",
    "2001:db8::/32",
    "3fff::/20",
)
# ...and the blocks inside those that they do.
_REACHABLE = _ranges(
    "192.0.0.9/32",
    "192.0.0.10/32",
    "2001:1::1/128",
    "2001:1::2/128",
    "2001:1::3/128",
    "2001:3::/32",
    "2001:4:112::/48",
    "2001:20::/28",
    "2001:30::/28",
)
_NAT64 = ip_network("64:ff9b::/96")


def is_public(address: Address, deny: Sequence[Range] = ()) -> bool:
    """Say whether an address is global unicast, outside `deny`, and no cloud's platform address."""
    inner = _embedded(address)
    if _within(inner, _NEVER) or _within(inner, deny) or _within(address, deny):
        return False
    if inner.version == 6 and inner not in _GLOBAL_IPV6:
        return False
    if _within(inner, _SPECIAL):
        return _within(inner, _REACHABLE)
    return True


def require_public(address: Address, deny: Sequence[Range] = ()) -> None:
    """Refuse a literal address in a URL, unless it is public."""
    if is_public(address, deny):
        return
    if is_public(address):
        hint = f"{address} is in network.deny"
    else:
        hint = f"{address} is not public, and no setting allows it in a URL"
    raise ToolRefused(Reason.PRIVATE_ADDRESS, hint)


def require_allowed(
    host: str, address: Address, deny: Sequence[Range], own: Sequence[Range] | None
) -> None:
    """Refuse an address that `host` resolved to, unless it may be dialled.

    `own` is the host's entry in `network.addresses`, which takes the place of the public ranges.
    """
    inner = _embedded(address)
    found = f"{host} resolves to {address}"
    if _within(inner, _NEVER):
        raise ToolRefused(Reason.PRIVATE_ADDRESS, f"{found}, which no setting allows")
    if own is not None:
        if not _within(inner, own):
            hint = f"{found}, outside its ranges; widen them under network.addresses"
            raise ToolRefused(Reason.ADDRESS_NOT_ALLOWED, hint)
    elif inner in _FAKE_IP:
        raise ToolRefused(
            Reason.PRIVATE_ADDRESS,
            f"{found}. A VPN or proxy in fake-IP mode answers every name from {_FAKE_IP}: "
            "turn that mode off, or set network.nameservers to a real resolver",
        )
    elif not is_public(address, deny):
        why = "in network.deny" if is_public(address) else "not public"
        hint = f"{found}, which is {why}; if that is right, list it under network.addresses"
        raise ToolRefused(Reason.PRIVATE_ADDRESS, hint)


def _embedded(address: Address) -> Address:
    """Return the IPv4 address that a mapped, NAT64 or 6to4 address leads to, or else itself."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[12:])
    return address.ipv4_mapped or address.sixtofour or address


def _within(address: Address, ranges: Iterable[Range]) -> bool:
    return any(address in block for block in ranges)

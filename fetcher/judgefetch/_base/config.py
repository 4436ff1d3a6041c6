"""The settings: what each may be, and its default."""

import hashlib
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    PlainSerializer,
)

from judgefetch._base.ledger_location import PostgresUrl
from judgefetch._base.model_routes import ModelRoute
from judgefetch._version import VERSION
from judgefetch_allowlist.reasons import ToolRefused
from judgefetch_allowlist.rules.urls import HTTPS_PORT, parse_url


def split_endpoint(text: str, default_port: int | None = None) -> tuple[str, int]:
    """Split `ADDRESS:PORT` or `[ADDRESS]:PORT`. With a default port, a bare address will do."""
    try:
        is_bare_ipv6 = "[" not in text and text.count(":") > 1
        parts = urlsplit(f"//[{text}]" if is_bare_ipv6 else f"//{text}")
        port = default_port if parts.port is None else parts.port
        if port is not None and not parts.path:
            return str(ip_address(parts.hostname or "")), port
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not an IP address and port, such as 127.0.0.1:8080")


def _nameserver(text: str) -> str:
    split_endpoint(text, 53)
    return text


def _listen(text: str) -> str:
    text = text.replace("localhost:", "127.0.0.1:")
    split_endpoint(text)
    return text


def _host_name(text: str) -> str:
    try:
        url = parse_url(f"https://{text}")
        if url.address is None and url.port == HTTPS_PORT and url.request_target == "/":
            return url.host
    except ToolRefused:
        pass
    raise ValueError(f"{text!r} is not a host name, such as docs.example.org")


def _proxy_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme != "http" or not parts.hostname or parts.port == 0 or parts.path.strip("/"):
        raise ValueError("write it as http://HOST:PORT")
    return text


def _header_value(text: str) -> str:
    if not (text.strip() and text.isascii() and text.isprintable()):
        raise ValueError("use one line of printable ASCII")
    return text.strip()


def _range(value: Any) -> IPv4Network | IPv6Network:
    return ip_network(str(value))


_RangeSetting = Annotated[IPv4Network | IPv6Network, BeforeValidator(_range)]
_HostSetting = Annotated[str, AfterValidator(_host_name)]
_ProxyUrl = Annotated[str, AfterValidator(_proxy_url)]
_NotNegative = Annotated[int, Field(strict=True, ge=0)]
_Positive = Annotated[int, Field(strict=True, gt=0)]
_Seconds = Annotated[float, Field(strict=True, gt=0, le=86_400)]
_Switch = Annotated[bool, Field(strict=True)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Limits(_Section):
    max_fetches: _NotNegative = 3
    max_text_bytes: _Positive = 200_000
    max_download_bytes: _Positive = 5_000_000
    max_redirects: _NotNegative = 0
    max_per_host: _Positive = 16
    timeout_s: _Seconds = 5.0
    max_model_requests: _NotNegative = 50
    max_model_tokens: _NotNegative = 2_000_000


class NetworkSettings(_Section):
    user_agent: Annotated[str, AfterValidator(_header_value)] = (
        f"judgefetch/{VERSION} (citation checker)"
    )
    nameservers: tuple[Annotated[str, AfterValidator(_nameserver)], ...] = ()
    ca_file: Path | None = None
    deny: tuple[_RangeSetting, ...] = ()
    addresses: dict[_HostSetting, tuple[_RangeSetting, ...]] = {}
    sidecar: _ProxyUrl | None = None
    upstream_proxy: _ProxyUrl | None = None
    unsafe_upstream_resolves: _Switch = False


class ProxySettings(_Section):
    listen: Annotated[str, AfterValidator(_listen)] = "127.0.0.1:8080"
    tunnel_hosts: tuple[_HostSetting, ...] = ()
    models: tuple[ModelRoute, ...] = ()
    require_call: _Switch | None = None
    """Unless it is set, a token is required once the ledger has issued one."""
    fence: _Switch = True
    max_connections: _Positive = 1024
    max_client_connections: _Positive | None = None
    idle_s: _Seconds = 60.0
    tunnel_idle_s: _Seconds = 900.0
    drain_s: _Seconds = 20.0

    @property
    def endpoint(self) -> tuple[str, int]:
        """The address and the port of `listen`."""
        return split_endpoint(self.listen)

    @property
    def connections_per_client(self) -> int:
        return self.max_client_connections or (3 * self.max_connections + 3) // 4


class Config(_Section):
    allowlist: Path | tuple[str, ...] | None = None
    """A file, or the entries themselves."""
    ledger: Annotated[Path | InstanceOf[PostgresUrl], PlainSerializer(str, when_used="json")]
    allow_cited: _Switch = False
    open_web: _Switch = False
    pdf: _Switch = False
    limits: Limits = Limits()
    network: NetworkSettings = NetworkSettings()
    proxy: ProxySettings = ProxySettings()

    def digest(self) -> str:
        """Hash the settings that decide fetches. Paths and credentials are not among them."""
        network = {"deny", "addresses", "unsafe_upstream_resolves"}
        # Later settings are left out at their defaults, so that a config keeps its recorded hash.
        limits = set(Limits.model_fields)
        for name in ("max_model_requests", "max_model_tokens"):
            if getattr(self.limits, name) == Limits.model_fields[name].default:
                limits.remove(name)
        deciding: Any = {"open_web": True, "pdf": True, "limits": limits, "network": network}
        if self.allow_cited:
            deciding["allow_cited"] = True
        return hashlib.sha256(self.model_dump_json(include=deciding).encode()).hexdigest()

"""What a client may say. `judgefetch._egress.client` puts these checks in order with the rest."""

import re
from collections.abc import Callable

from mitmproxy.proxy.layers.tls import parse_client_hello

from judgefetch_allowlist.reasons import Reason, ToolRefused
from judgefetch_allowlist.rules.urls import Url, parse_url
from judgefetch_proxy._messages import ClientRequest

_TLS_HANDSHAKE = b"\x16"
_SERVER_NAME = 0
_MAX_HELLO_BYTES = 16_384
_NOT_IN_AUTHORITY = re.compile(r"[/\\?#\s]")


def parse_authority(text: str, scheme: str = "https") -> Url:
    """Parse a CONNECT's target, a TLS name or a Host header into the form of a URL's host."""
    if _NOT_IN_AUTHORITY.search(text):
        raise ToolRefused(Reason.INVALID_URL, "write it as HOST:PORT")
    return parse_url(f"{scheme}://{text}")


def url_of(request: ClientRequest, origin: Url | None) -> str:
    """Give the URL that a request names. `origin` is that of its CONNECT, if it had one."""
    if origin and request.target.startswith("/"):
        return f"https://{origin.authority}{request.target}"
    return request.target


def require_plain_read(request: ClientRequest) -> None:
    if request.method not in ("GET", "HEAD"):
        raise ToolRefused(Reason.METHOD_NOT_ALLOWED, "a model's API goes in proxy.models")
    # Some clients offer h2c with every request, and do without it.
    if request.headers.get("upgrade", "h2c").lower() != "h2c":
        raise ToolRefused(Reason.PROTOCOL_NOT_ALLOWED, "no setting allows WebSockets or upgrades")


def require_one_host(request: ClientRequest, url: str, origin: Url | None) -> None:
    """Require that the URL, the CONNECT and every Host header name the same host."""
    asked = parse_url(url)._replace(path="/", query="")
    scheme = "http" if url[:5].lower() == "http:" else "https"
    named = [_named(host, scheme) for host in request.headers.get_all("host")]
    if origin not in (None, asked) or any(host != asked for host in named):
        raise ToolRefused(Reason.HOST_MISMATCH, f"the request names more than {asked.authority}")


def page_fault(request: ClientRequest, origin: Url | None) -> ToolRefused | None:
    """Say what is wrong with the method and headers of a request for a page, if anything."""
    method_fault = fault_of(lambda: require_plain_read(request))
    url = url_of(request, origin)
    return method_fault or fault_of(lambda: require_one_host(request, url, origin))


def fault_of(check: Callable[[], object]) -> ToolRefused | None:
    try:
        check()
    except ToolRefused as refusal:
        return refusal
    return None


def tls_name(received: bytes, origin: Url) -> Url | None:
    """Give the host that a TLS handshake asks for, or None until its first message is whole."""
    try:
        if not received.startswith(_TLS_HANDSHAKE):
            raise ValueError
        hello = parse_client_hello(received)
    except ValueError:
        raise not_tls() from None
    if hello is None:
        if len(received) > _MAX_HELLO_BYTES:
            raise not_tls()
        return None
    if hello.sni is None and origin.address:  # TLS has no way to name an address.
        return origin
    # With two server_name extensions, the server might use the one that we did not check.
    times_named = sum(kind == _SERVER_NAME for kind, _ in hello.extensions)
    name = _named(hello.sni or "")
    if times_named != 1 or name is None:
        raise wrong_tls_name(origin)
    return name._replace(port=origin.port)


def not_tls() -> ToolRefused:
    return ToolRefused(Reason.PROTOCOL_NOT_ALLOWED, "only TLS may follow a CONNECT")


def wrong_tls_name(origin: Url) -> ToolRefused:
    return ToolRefused(Reason.HOST_MISMATCH, f"the TLS handshake does not name {origin.host}")


def _named(text: str, scheme: str = "https") -> Url | None:
    try:
        return parse_authority(text, scheme)
    except ToolRefused:
        return None

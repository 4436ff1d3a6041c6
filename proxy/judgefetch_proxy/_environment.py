"""What sends a client through the proxy: the variables, and the CA bundle that they name."""

import re
import shlex
from collections.abc import Iterator
from ipaddress import ip_address
from pathlib import Path

import certifi

from judgefetch_allowlist.reasons import InputError

_CERTIFICATE = re.compile(rb"-----BEGIN [A-Z0-9 ]*CERTIFICATE-----[^-]+-----END [A-Z0-9 ]+-----")
_SIDECAR = "JUDGEFETCH_SIDECAR"
_PROXY_NAMES = ("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy", _SIDECAR)
_CA_NAMES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("GIT_SSL_CAINFO", "AWS_CA_BUNDLE", "JUDGEFETCH_CA_FILE"),
)


def client_variables(proxy_url: str, bundle: Path) -> dict[str, str]:
    return {
        **dict.fromkeys(_PROXY_NAMES, proxy_url),
        **dict.fromkeys(_CA_NAMES, str(bundle)),
        "NODE_USE_ENV_PROXY": "1",
    }


def ca_bundle(certificate: bytes, ca_file: Path | None) -> bytes:
    """Join our certificate to the usual roots, which tunnel hosts need, and the operator's."""
    roots = [Path(certifi.where())]
    if ca_file:
        roots.append(ca_file)
    # `ca_file` may be an earlier bundle, or hold a key too. So take each certificate, once.
    pems = b"\n".join([certificate, *(path.read_bytes() for path in roots)])
    return b"".join(pem + b"\n" for pem in dict.fromkeys(_CERTIFICATE.findall(pems)))


def local_url(host: str, port: int) -> str:
    """Give the URL at which a client on this machine finds a proxy that listens there."""
    if port == 0:
        raise InputError("--print-env cannot know which port 0 will pick; give --listen the port")
    address = ip_address(host)
    if address.is_unspecified:
        host = "::1" if address.version == 6 else "127.0.0.1"
    if address.version == 6:
        return f"http://[{host}]:{port}"
    return f"http://{host}:{port}"


def shell_lines(proxy_url: str, bundle: Path, *, observing: bool) -> Iterator[str]:
    """Yield lines for a POSIX shell to `eval`. Each ends in `;`, so they can be joined."""
    for name, value in client_variables(proxy_url, bundle).items():
        if observing and name == _SIDECAR:  # The tool refuses a sidecar that does not enforce.
            yield f"unset {name};"
        else:
            yield f"export {name}={shlex.quote(value)};"

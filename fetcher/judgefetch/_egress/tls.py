"""TLS to a host, verified against the URL's name whatever address the socket leads to."""

import socket
import ssl
from pathlib import Path

import certifi

from judgefetch._base.deadline import Deadline
from judgefetch_allowlist.reasons import FetchFailed, InputError, Reason
from judgefetch_allowlist.rules.urls import Url


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    """It trusts certifi's roots and `ca_file`. No environment variable can add a root."""
    context = ssl.create_default_context(cafile=certifi.where())
    context.set_alpn_protocols(["http/1.1"])
    context.options &= ~getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)  # See `Connection.was_cut`.
    if ca_file is not None:
        # Python 3.13 turned this on. It rejects company CAs that have no authority key identifier.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            fix = "set network.ca_file to a file of PEM certificates"
            raise InputError(f"{ca_file}: {error.strerror}; {fix}") from None
    return context


def start_tls(
    sock: socket.socket, context: ssl.SSLContext, url: Url, deadline: Deadline
) -> ssl.SSLSocket:
    with sock:  # Wrapping takes the descriptor over, so this closes it only on failure.
        try:
            sock.settimeout(deadline.remaining())
            name = url.host.strip("[]")
            return context.wrap_socket(sock, server_hostname=name, suppress_ragged_eofs=False)
        except TimeoutError:
            raise deadline.expired() from None
        except OSError as error:
            hint = f"{url.host}: {error}; a CA of your own goes in network.ca_file"
            raise FetchFailed(Reason.TLS_FAILED, hint) from None

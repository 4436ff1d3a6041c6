"""The parameters of a connection to PostgreSQL, where our defaults are safer than libpq's."""

import ipaddress
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import certifi

# The keepalives end a connection whose peer has vanished.
_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "fallback_application_name": "judgefetch",
}
_VARIABLES = {
    "host": "PGHOST",
    "hostaddr": "PGHOSTADDR",
    "service": "PGSERVICE",
    "sslmode": "PGSSLMODE",
    "sslrootcert": "PGSSLROOTCERT",
    "target_session_attrs": "PGTARGETSESSIONATTRS",
}


def with_defaults(in_url: Mapping[str, Any]) -> dict[str, Any]:
    """Add each default that neither the URL nor one of libpq's variables has set."""
    chosen = {name: in_url.get(name) or os.getenv(_VARIABLES[name], "") for name in _VARIABLES}
    hosts = chosen["host"].split(",")
    addresses = chosen["hostaddr"].split(",")
    settings = {**_DEFAULTS, **in_url, "client_encoding": "UTF8"}
    # A service file may name any host.
    is_local = all(map(_is_local, hosts + addresses)) and not chosen["service"]
    if not (is_local or chosen["sslmode"]):
        settings["sslmode"] = "verify-full"
    is_verified = "verify-full" in (settings.get("sslmode"), chosen["sslmode"])
    has_own_roots = chosen["sslrootcert"] or Path("~/.postgresql/root.crt").expanduser().exists()
    if is_verified and not (has_own_roots or chosen["service"]):
        # These are the roots that fetches trust. The bundled libpq cannot find the system's.
        settings["sslrootcert"] = certifi.where()
    # One host may be a replica that is meant to be read. Of several, any may be a standby.
    if max(len(hosts), len(addresses)) > 1 and not chosen["target_session_attrs"]:
        settings["target_session_attrs"] = "read-write"
    return settings


def _is_local(host: str) -> bool:
    if host in ("", "localhost") or host.startswith(("/", "@")):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False

"""The environment variables of the sandboxed command."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from judgefetch._base.ledger_location import is_credential
from judgefetch_allowlist.reasons import InputError
from judgefetch_proxy._sandbox.mounts import Mounts

PROXY_PORT = 3128
CA_BUNDLE = Path("/run/judgefetch/ca-bundle.pem")

_PROXY_NAMES = ("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy", "JUDGEFETCH_SIDECAR")
_CA_NAMES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("GIT_SSL_CAINFO", "AWS_CA_BUNDLE", "JUDGEFETCH_CA_FILE"),
)
_SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


def standard_variables(mounts: Mounts, config: Path, ledger: Path) -> dict[str, str]:
    return {
        "PATH": _search_path(mounts),
        "HOME": str(Path.home()),
        "LANG": "C.UTF-8",
        **dict.fromkeys(_PROXY_NAMES, f"http://127.0.0.1:{PROXY_PORT}"),
        **dict.fromkeys(_CA_NAMES, str(CA_BUNDLE)),
        "NODE_USE_ENV_PROXY": "1",
        "JUDGEFETCH_CONFIG": str(config),
        "JUDGEFETCH_LEDGER": str(ledger),
    }


def named_variables(options: Iterable[str]) -> dict[str, str]:
    """Each option is `NAME`, for the caller's value, or `NAME=VALUE`."""
    variables = {}
    for option in options:
        name, equals, value = option.partition("=")
        if not name:
            raise InputError("--env has no name; write NAME or NAME=VALUE")
        if not equals and name not in os.environ:
            raise InputError(f"--env {name}: it is not set; export it, or write {name}=VALUE")
        variables[name] = value if equals else os.environ[name]
        if is_credential(name, variables[name]):
            raise InputError(f"--env {name}: a command gets no way into the ledger; leave it out")
    return variables


def _search_path(mounts: Mounts) -> str:
    """PATH: the caller's folders that are shared, then this Python's, then the system's."""
    own = [
        folder
        for folder in os.get_exec_path()
        if folder not in _SYSTEM_PATH
        and Path(folder).is_absolute()
        and mounts.is_shared(Path(os.path.realpath(folder)))
    ]
    return os.pathsep.join(dict.fromkeys([*own, str(Path(sys.executable).parent), *_SYSTEM_PATH]))

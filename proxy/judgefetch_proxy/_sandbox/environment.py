"""The environment variables of the sandboxed command."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from judgefetch._for_proxy import ModelRoute, proxy_status
from judgefetch._for_proxy.sandbox import CALL_TOKEN_VARIABLE, RECORDER_VARIABLE
from judgefetch_allowlist.reasons import InputError
from judgefetch_proxy._environment import client_variables
from judgefetch_proxy._models.keys import SHORTEST_SECRET, read_key
from judgefetch_proxy._sandbox.mounts import Mounts
from judgefetch_proxy._sandbox.view import OWN_LEDGER

PROXY_PORT = 3128
RECORDER_PORT = 3127
CONFIG = Path("/run/judgefetch/judgefetch.toml")
CA_BUNDLE = Path("/run/judgefetch/ca-bundle.pem")
_DUMMY_KEY = "held-by-the-judgefetch-proxy"

_SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


def standard_variables(mounts: Mounts) -> dict[str, str]:
    return {
        "PATH": _search_path(mounts),
        "HOME": str(Path.home()),
        "LANG": "C.UTF-8",
        **client_variables(f"http://127.0.0.1:{PROXY_PORT}", CA_BUNDLE),
        "JUDGEFETCH_CONFIG": str(CONFIG),
        "JUDGEFETCH_LEDGER": str(OWN_LEDGER),
        RECORDER_VARIABLE: str(RECORDER_PORT),
    }


def call_variables(token: str, instructions: str) -> dict[str, str]:
    proxy_url = f"http://{proxy_status.CALL_USER}:{token}@127.0.0.1:{PROXY_PORT}"
    return {
        **client_variables(proxy_url, CA_BUNDLE),
        CALL_TOKEN_VARIABLE: token,
        "JUDGEFETCH_INSTRUCTIONS": instructions.strip(),
    }


def model_variables(routes: Sequence[ModelRoute]) -> dict[str, str]:
    """Point each SDK at the first route for its API, with a key so that it starts."""
    variables = {}
    for route in reversed(routes):
        base = route.root if route.api == "openai" else route.root.removesuffix("/v1")
        variables[f"{route.api.upper()}_BASE_URL"] = route.url_for(base)
        for name in filter(None, (f"{route.api.upper()}_API_KEY", route.key_env)):
            variables[name] = _DUMMY_KEY
    return variables


def require_no_key(variables: Mapping[str, str], routes: Sequence[ModelRoute]) -> None:
    given = [read_key(route) or "" for route in routes]
    keys = [key for key in given if len(key) >= SHORTEST_SECRET]
    for name, value in variables.items():
        if any(key in value for key in keys):
            fix = "leave it out, since the proxy adds the key"
            raise InputError(f"--env {name}: it holds the key of one of proxy.models; {fix}")


def require_no_password(variables: Mapping[str, str], passwords: Iterable[str]) -> None:
    # A short one could be part of any value, so it is looked for only as a URL has it.
    signs = [word if len(word) >= SHORTEST_SECRET else f":{word}@" for word in passwords]
    for name, value in variables.items():
        if any(sign in value for sign in signs):
            raise InputError(f"--env {name}: it holds the ledger's password; leave it out")


def named_variables(options: Iterable[str]) -> dict[str, str]:
    """Read the --env options. Each is `NAME`, for the caller's value, or `NAME=VALUE`."""
    variables = {}
    for option in options:
        name, equals, value = option.partition("=")
        if not name:
            raise InputError("--env has no name; write NAME or NAME=VALUE")
        if not equals and name not in os.environ:
            raise InputError(f"--env {name}: it is not set; export it, or write {name}=VALUE")
        variables[name] = value if equals else os.environ[name]
    return variables


def _search_path(mounts: Mounts) -> str:
    """Build PATH from the caller's shared folders, then this Python's, then the system's."""
    own = [
        folder
        for folder in os.get_exec_path()
        if folder not in _SYSTEM_PATH
        and Path(folder).is_absolute()
        and mounts.is_shared(Path(os.path.realpath(folder)))
    ]
    return os.pathsep.join(dict.fromkeys([*own, str(Path(sys.executable).parent), *_SYSTEM_PATH]))

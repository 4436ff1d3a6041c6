"""All that `judgefetch_proxy` may use of this package. An import contract keeps it to these names.

The proxy speaks to clients. It hands what they ask to `Gateway`, or under `--observe` to
`Observer`, and holds no policy, pipeline, record or budget of its own.
"""

from judgefetch._base.extras import needs_extra
from judgefetch._base.model_routes import ModelRoute, server_url
from judgefetch._base.output import Exit, warn
from judgefetch._base.threads import allow_threads, in_thread
from judgefetch._cli.options import add_config
from judgefetch._egress import proxy_status
from judgefetch._egress.model_server import Response
from judgefetch._egress.proxy_status import ProxyStatus
from judgefetch._for_proxy.gateway import Connected, Gateway, Served
from judgefetch._for_proxy.loaded_config import LoadedConfig
from judgefetch._for_proxy.observer import Observation, Observer
from judgefetch._for_proxy.open_attempts import OpenModel, OpenTunnel
from judgefetch._for_proxy.outcomes import AttemptOutcome
from judgefetch._for_proxy.requests import Asked

__all__ = [  # noqa: RUF022
    # What a client asks, and what comes of it.
    "Gateway",
    "Asked",
    "AttemptOutcome",
    "Connected",
    "OpenModel",
    "OpenTunnel",
    "Served",
    # The egress logger.
    "Observer",
    "Observation",
    # What is said on the wire, to the tool and to a model's server.
    "ModelRoute",
    "ProxyStatus",
    "Response",
    "proxy_status",
    "server_url",
    # The command line and threads.
    "Exit",
    "LoadedConfig",
    "add_config",
    "allow_threads",
    "in_thread",
    "needs_extra",
    "warn",
]

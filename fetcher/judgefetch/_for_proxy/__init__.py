"""All that `judgefetch_proxy` may use of this package. An import contract keeps it to these names.

The proxy speaks to clients. It reaches the network and the ledger only through `Gateway`, and holds
no pipeline, record or budget of its own.
"""

from judgefetch._analysis.would_refuse import would_refuse, would_tunnel
from judgefetch._base.config import Config, split_endpoint
from judgefetch._base.config_loading import config_path, load_config
from judgefetch._base.deadline import Deadline
from judgefetch._base.extras import needs_extra
from judgefetch._base.model_routes import ModelRoute, server_url
from judgefetch._base.output import Exit, warn
from judgefetch._base.threads import allow_threads, in_thread
from judgefetch._call.credentials import without_credentials
from judgefetch._call.token_records import without_tokens
from judgefetch._cli.options import add_config
from judgefetch._cli.outputs import require_apart
from judgefetch._egress import proxy_status
from judgefetch._egress.client import (
    ClientFindings,
    admit_connect,
    is_plain_route,
    purpose_of_connect,
)
from judgefetch._egress.model_server import ModelServer, Response
from judgefetch._egress.observing import ObservingDialler
from judgefetch._egress.policy import Policy, load_policy
from judgefetch._egress.proxy_status import ProxyStatus
from judgefetch._egress.steps import Purpose
from judgefetch._egress.tls import tls_context
from judgefetch._for_proxy.callers import Caller, Credentials
from judgefetch._for_proxy.gateway import PLAIN_TEXT, Asked, Gateway, Served
from judgefetch._for_proxy.outcomes import AttemptOutcome, OpenAttempt
from judgefetch._ledger.database import ledger_files
from judgefetch._ledger.facts import OutcomeEvidence, OutcomeFacts, ProxyFacts
from judgefetch._ledger.reading import timestamp

__all__ = [  # noqa: RUF022
    # Requests, and how they end.
    "Asked",
    "AttemptOutcome",
    "Caller",
    "ClientFindings",
    "Credentials",
    "Gateway",
    "OpenAttempt",
    "OutcomeEvidence",
    "OutcomeFacts",
    "PLAIN_TEXT",
    "Policy",
    "ProxyFacts",
    "ProxyStatus",
    "Purpose",
    "Served",
    "admit_connect",
    "is_plain_route",
    "proxy_status",
    "purpose_of_connect",
    "without_credentials",
    "without_tokens",
    # Model routes.
    "Deadline",
    "ModelRoute",
    "ModelServer",
    "Response",
    "server_url",
    # The egress logger.
    "ObservingDialler",
    "would_refuse",
    "would_tunnel",
    # Settings, threads and the command line.
    "Config",
    "Exit",
    "add_config",
    "allow_threads",
    "config_path",
    "in_thread",
    "ledger_files",
    "load_config",
    "load_policy",
    "needs_extra",
    "require_apart",
    "split_endpoint",
    "timestamp",
    "tls_context",
    "warn",
]

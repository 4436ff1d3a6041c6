"""For a harness whose judge reaches the tool through `judgefetch mcp`."""

import os
import sys

from judgefetch._base.config_loading import StrPath, config_path, load_config
from judgefetch._base.extras import needs_extra
from judgefetch._base.ledger_location import variables_for_child
from judgefetch._call.grading_call import GradingCall, call_of  # noqa: TID251
from judgefetch._call.tokens import CALL_TOKEN_VARIABLE
from judgefetch_allowlist.reasons import InputError

with needs_extra("mcp"):
    from mcp import StdioServerParameters

__all__ = ["stdio_parameters"]


def stdio_parameters(call: GradingCall, config: StrPath | None = None) -> StdioServerParameters:
    """Say how to start a server for this call. `config` is found as by `Fetcher.from_config`."""
    path = config_path(config).absolute()
    settings = call_of(call).config
    served = load_config(path, {"sidecar": settings.network.sidecar})
    # A token does not fix the route: a server without the harness's proxy would dial directly.
    if served.digest() != settings.digest() or served.network != settings.network:
        raise InputError(f"{path} has other settings than this call's Fetcher; make them agree")
    # The SDK hands a child few variables, and it must not lose the sidecar or the ledger.
    env = {name: value for name, value in os.environ.items() if name.startswith("JUDGEFETCH_")}
    in_config = env.pop("JUDGEFETCH_LEDGER", None) is None and served.ledger == settings.ledger
    env |= variables_for_child(settings.ledger, in_config=in_config)
    if settings.network.sidecar:
        env["JUDGEFETCH_SIDECAR"] = settings.network.sidecar
    env[CALL_TOKEN_VARIABLE] = call.issue_token()  # Every user of the machine can read an argument.
    args = ["-P", "-m", "judgefetch", "mcp", "--config", str(path)]
    return StdioServerParameters(command=sys.executable, args=args, env=env)

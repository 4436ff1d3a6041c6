"""How much text an MCP client is given. One that cuts a result also cuts off its fence."""

from dataclasses import replace

from judgefetch._call.runtime import Runtime

_DEFAULT_TEXT_BYTES = 32_000
"""The usual clients cut a tool's result, or put it in a file, from about 10,000 tokens on."""


def for_usual_clients(runtime: Runtime) -> Runtime:
    """Lower the limit on text, unless the operator set it. The policy's hash stays the config's."""
    limits = runtime.config.limits
    if "max_text_bytes" in limits.model_fields_set:
        return runtime
    limits = limits.model_copy(update={"max_text_bytes": _DEFAULT_TEXT_BYTES})
    return replace(runtime, config=runtime.config.model_copy(update={"limits": limits}))

"""From a client's request to what its provider is sent. None of the client's bytes is passed on."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from judgefetch._for_proxy import ModelRoute, server_url
from judgefetch_allowlist.reasons import Reason, ToolRefused
from judgefetch_proxy._messages import ClientRequest
from judgefetch_proxy._models import anthropic_api, openai_api
from judgefetch_proxy._models.shapes import Shape, Unfit, field_path, fitted, shown

MAX_BODY_BYTES = 32_000_000
MAX_DEPTH = 64
MAX_MARKS = 1_000_000
"""Commas and opening brackets. Parsed, tiny values take some thirty times their size."""

_PATHS: dict[str, dict[str, Shape]] = {
    "anthropic": {
        "/messages": anthropic_api.MESSAGES,
        "/messages/count_tokens": anthropic_api.COUNT_TOKENS,
    },
    "openai": {"/chat/completions": openai_api.CHAT, "/responses": openai_api.RESPONSES},
}
_QUERIES = {
    "anthropic": re.compile("|beta=true"),
    "openai": re.compile("|api-version=(v1|preview|[0-9]{4}-[0-9]{2}-[0-9]{2}(-preview)?)"),
}
_JSON = re.compile(r"application/json *(; *charset=\"?utf-8\"?)?", re.IGNORECASE)
_MODEL = re.compile(r"[\w.:/@+-]{1,200}", re.ASCII)
# These browse with no tool being asked for. Only a route's `models` rules out all such names.
_BROWSING_MODEL = re.compile(
    r"(?<!re)search|deep.?research|(?<![a-z])(sonar|compound)(?![a-z])|:online", re.IGNORECASE
)
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_ASSUMED_OUTPUT_TOKENS = 32_000
_BYTES_PER_TOKEN = 3
_MAX_RESERVED = 10**12


class Inference(NamedTuple):
    headers: list[tuple[str, str]]
    body: dict[str, Any]
    hides_usage: bool
    """We asked for a stream's token counts and the client did not, so it is not shown them."""
    most_tokens: int
    """A high estimate of its cost, for where the provider has not counted it."""
    is_azure: bool
    """Its URL has Azure's `api-version`."""


def route_for(routes: Sequence[ModelRoute], request: ClientRequest, url: str) -> ModelRoute | None:
    """Find a request's route, unless it is for a page. A model's host may have pages too."""
    if not routes or request.is_from_tool:
        return None
    try:
        asked = server_url(url)
    except ToolRefused:
        return None
    on_host = [route for route in routes if route.origin == asked._replace(path="/", query="")]
    for route in on_host:
        if _shape(route, asked.path):
            return route
    for route in on_host:
        if request.method not in ("GET", "HEAD") or asked.path.startswith(f"{route.root}/"):
            return route
    return None


def body_length(route: ModelRoute, request: ClientRequest, url: str) -> int:
    """Raise unless the head is one that we pass, so that a refused body is never read."""
    asked = server_url(url)
    headers = request.headers
    if request.method != "POST" or not _shape(route, asked.path):
        paths = ", ".join(route.root + path for path in _PATHS[route.api])
        raise _refused(f"a route passes only POST to {paths}")
    _require_known_query(route, asked.query)
    if request.version != "HTTP/1.1" or headers.get("upgrade", "h2c").lower() != "h2c":
        raise _refused("only plain HTTP/1.1 is passed")
    if not _JSON.fullmatch(headers.get("content-type", "")):
        raise _refused("its Content-Type is not application/json")
    if "content-encoding" in headers or "transfer-encoding" in headers:
        raise _refused("its body is compressed or chunked; send it whole, with a Content-Length")
    length = headers.get("content-length", "")
    if not re.fullmatch("[0-9]{1,9}", length) or int(length) > MAX_BODY_BYTES:
        raise _refused(f"its Content-Length must be given, and at most {MAX_BODY_BYTES:,}")
    return int(length)


def head_to_send(route: ModelRoute, request: ClientRequest, url: str) -> list[tuple[str, str]]:
    """Make all the checks that need no body, and give the headers that pass them."""
    body_length(route, request, url)
    return _api_headers(route, request)


def understood(route: ModelRoute, request: ClientRequest, url: str, body: bytes) -> Inference:
    """Check a whole request, and give what is to be sent in its place."""
    headers = head_to_send(route, request, url)
    asked = server_url(url)
    shape = _shape(route, asked.path)
    try:
        sent = fitted(_parsed(body), shape, [field_path(name) for name in route.allow_fields])
    except Unfit as unfit:
        raise _refused(str(unfit)) from None
    _require_model(route, sent["model"])
    # What a provider stores is beyond erasure, and Responses stores unless it is told not to.
    if shape is openai_api.RESPONSES or sent.get("store"):
        sent["store"] = False
    options = sent.get("stream_options") or {}
    is_chat_stream = shape is openai_api.CHAT and bool(sent.get("stream"))
    hides_usage = is_chat_stream and not options.get("include_usage")
    if hides_usage:
        sent["stream_options"] = options | {"include_usage": True}
    most_tokens = 0 if shape is anthropic_api.COUNT_TOKENS else _most_tokens(sent, len(body))
    is_azure = asked.query.startswith("api-version=")
    return Inference(headers, sent, hides_usage, most_tokens, is_azure)


def _most_tokens(sent: dict[str, Any], size: int) -> int:
    limits = [sent.get(name) for name in _OUTPUT_LIMITS]
    stated = [limit for limit in limits if isinstance(limit, int) and limit > 0]
    output = max(stated, default=_ASSUMED_OUTPUT_TOKENS)
    choices = sent["n"] if isinstance(sent.get("n"), int) else 1
    return min(size // _BYTES_PER_TOKEN + output * max(1, choices), _MAX_RESERVED)


def _shape(route: ModelRoute, path: str) -> Shape | None:
    for ending, shape in _PATHS[route.api].items():
        if path.endswith(ending) and path.removesuffix(ending) in route.roots:
            return shape
    return None


def _require_known_query(route: ModelRoute, query: str) -> None:
    if not _QUERIES[route.api].fullmatch(query):
        raise _refused("its URL has a query")


def _api_headers(route: ModelRoute, request: ClientRequest) -> list[tuple[str, str]]:
    """Give the API's own headers. Credentials, accounts and all the others are dropped."""
    if "openai-beta" in request.headers:
        raise _refused("no OpenAI-Beta header is passed")
    if route.api != "anthropic":
        return []
    version = request.headers.get("anthropic-version", "2023-06-01")
    if not anthropic_api.VERSION.fullmatch(version):
        raise _refused("its anthropic-version is not a date")
    headers = [("anthropic-version", version)]
    named = request.headers.get("anthropic-beta", "").split(",")
    betas = sorted({beta.strip() for beta in named} - {""})
    for beta in betas:
        _require_beta(route, beta)
    if betas:
        headers.append(("anthropic-beta", ",".join(betas)))
    return headers


def _require_beta(route: ModelRoute, beta: str) -> None:
    if beta not in anthropic_api.BETAS and beta not in route.allow_fields:
        fix = "if it is harmless, add it to the route's allow_fields"
        raise _refused(f"the anthropic-beta flag {shown(beta)} is not passed; {fix}")


def _require_model(route: ModelRoute, model: str) -> None:
    if route.models is not None:
        if model not in route.models:
            raise _refused("its model is not among the route's `models`")
    elif not _MODEL.fullmatch(model) or _BROWSING_MODEL.search(model):
        raise _refused("its model may search the web; to allow it, list it in the route's `models`")


def _parsed(body: bytes) -> Any:
    if sum(map(body.count, b",[{")) > MAX_MARKS:
        raise Unfit(f"has more than {MAX_MARKS:,} commas and opening brackets")
    try:
        value = json.loads(
            body.decode(), object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite
        )
    except (ValueError, RecursionError):
        raise Unfit("is not JSON in UTF-8, with each key once") from None
    level = [value]
    for _ in range(MAX_DEPTH):
        deeper: list[Any] = []
        for container in _containers(level):
            deeper += container.values() if isinstance(container, dict) else container
        level = deeper
    if _containers(level):
        raise Unfit(f"is nested more than {MAX_DEPTH} deep")
    return value


def _containers(values: list[Any]) -> list[Any]:
    return [value for value in values if isinstance(value, dict | list)]


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    unique = dict(pairs)
    if len(unique) < len(pairs):
        raise ValueError
    return unique


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError
    return number


def _refused(why: str) -> ToolRefused:
    return ToolRefused(Reason.MODEL_REQUEST_REFUSED, why)

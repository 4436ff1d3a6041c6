"""From a client's request to what its provider is sent. None of the client's bytes is passed on."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from judgefetch._base.model_routes import ModelRoute, server_url
from judgefetch_allowlist.reasons import Reason, ToolRefused
from judgefetch_proxy._messages import Request
from judgefetch_proxy._models import anthropic_api, openai_api
from judgefetch_proxy._models.shapes import Shape, Unfit, fitted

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
_QUERIES = {"anthropic": ("", "beta=true"), "openai": ("",)}
_JSON = re.compile(r"application/json *(; *charset=\"?utf-8\"?)?", re.IGNORECASE)
_MODEL = re.compile(r"[\w.:/@+-]{1,200}", re.ASCII)
# These browse with no tool being asked for. Only a route's `models` rules out all such names.
_BROWSING_MODEL = re.compile(r"search|sonar|compound|:online", re.IGNORECASE)


class Inference(NamedTuple):
    headers: list[tuple[str, str]]
    body: dict[str, Any]
    hides_usage: bool
    """We asked for a stream's token counts and the client did not, so it is not shown them."""


def route_for(routes: Sequence[ModelRoute], request: Request, url: str) -> ModelRoute | None:
    """None for a page, which a model's host may also have outside its API."""
    if not routes or request.is_from_tool:
        return None
    try:
        asked = server_url(url)
    except ToolRefused:
        return None
    own = [route for route in routes if route.origin == asked._replace(path="/", query="")]
    known = [route for route in own if _shape(route, asked.path)]
    if request.method in ("GET", "HEAD"):
        own = [route for route in own if asked.path.startswith(f"{route.root}/")]
    return next(iter(known + own), None)


def body_length(route: ModelRoute, request: Request, url: str) -> int:
    """Raises unless the head is one that we pass, so that a refused body is never read."""
    asked, headers = server_url(url), request.headers
    if request.method != "POST" or not _shape(route, asked.path):
        paths = ", ".join(route.root + path for path in _PATHS[route.api])
        raise _refused(f"a route passes only POST to {paths}")
    if asked.query not in _QUERIES[route.api]:
        raise _refused("its URL has a query")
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


def head_to_send(route: ModelRoute, request: Request, url: str) -> list[tuple[str, str]]:
    """All the checks that need no body, and the headers that pass them."""
    body_length(route, request, url)
    return _api_headers(route, request)


def understood(route: ModelRoute, request: Request, url: str, body: bytes) -> Inference:
    headers, shape = head_to_send(route, request, url), _shape(route, server_url(url).path)
    try:
        sent = fitted(_parsed(body), shape)
    except Unfit as unfit:
        raise _refused(str(unfit)) from None
    _require_model(route, sent["model"])
    options = sent.get("stream_options") or {}
    is_chat_stream = shape is openai_api.CHAT and bool(sent.get("stream"))
    if hides_usage := is_chat_stream and not options.get("include_usage"):
        sent["stream_options"] = options | {"include_usage": True}
    return Inference(headers, sent, hides_usage)


def _shape(route: ModelRoute, path: str) -> Shape | None:
    return {route.root + end: shape for end, shape in _PATHS[route.api].items()}.get(path)


def _api_headers(route: ModelRoute, request: Request) -> list[tuple[str, str]]:
    """Every other header is dropped: credentials, and those that choose an account or project."""
    if "openai-beta" in request.headers:
        raise _refused("no OpenAI-Beta header is passed")
    if route.api != "anthropic":
        return []
    version = request.headers.get("anthropic-version", "2023-06-01")
    named = request.headers.get("anthropic-beta", "").split(",")
    betas = sorted({beta.strip() for beta in named} - {""})
    if not anthropic_api.VERSION.fullmatch(version):
        raise _refused("its anthropic-version is not a date")
    if not anthropic_api.BETAS.issuperset(betas):
        raise _refused("its anthropic-beta has a flag that is not passed")
    beta_header = [("anthropic-beta", ",".join(betas))] if betas else []
    return [("anthropic-version", version), *beta_header]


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
        inner = (each.values() if isinstance(each, dict) else each for each in _containers(level))
        level = [item for items in inner for item in items]
    if _containers(level):
        raise Unfit(f"is nested more than {MAX_DEPTH} deep")
    return value


def _containers(values: list[Any]) -> list[Any]:
    return [value for value in values if isinstance(value, dict | list)]


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(pairs)) < len(pairs):
        raise ValueError
    return unique


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError
    return number


def _refused(why: str) -> ToolRefused:
    return ToolRefused(Reason.MODEL_REQUEST_REFUSED, why)

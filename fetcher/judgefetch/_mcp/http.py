"""Streamable HTTP, with no sessions: each request's bearer token names its call."""

import socket
from collections.abc import Callable, Sequence

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from judgefetch._base.threads import in_thread
from judgefetch._call.call import Call
from judgefetch._mcp.schemas import SchemaOf
from judgefetch._mcp.server import Context, build_server
from judgefetch_allowlist.reasons import FetchError, InputError

_MAX_REQUEST_BYTES = 1_000_000
_MAX_CONNECTIONS = 1_000


def serve_http(
    resume: Callable[[str], Call],
    schema_of: SchemaOf,
    listener: socket.socket,
    hosts: Sequence[str],
) -> None:
    """Serve the clients that use one of `hosts`. Any other name is a web page rebinding its own."""
    security = TransportSecuritySettings(
        allowed_hosts=[*hosts, *(f"{host}:*" for host in hosts)],
        allowed_origins=[f"http://{host}:{listener.getsockname()[1]}" for host in hosts],
    )
    app = build_server(_authenticated_call, schema_of).streamable_http_app(
        stateless_http=True,
        json_response=True,  # The SDK's client drops an event over 1 MiB, and a page can be.
        max_request_body_size=_MAX_REQUEST_BYTES,
        transport_security=security,
    )
    config = uvicorn.Config(
        _authenticated(app, resume),
        log_level="warning",
        ws="none",
        proxy_headers=False,
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=10,
    )
    uvicorn.Server(config).run([listener])


def _authenticated_call(context: Context) -> Call:
    call: Call = context.request.scope["judgefetch.call"]  # type: ignore[union-attr]
    return call


def _authenticated(app: ASGIApp, resume: Callable[[str], Call]) -> ASGIApp:
    """Put a check of the token before the app. No body is read until it has passed."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            refusal = await admit(scope)
            if refusal:
                await refusal(scope, receive, send)
                return
        await app(scope, receive, send)

    async def admit(scope: Scope) -> Response | None:
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        bearer = token if scheme.lower() == "bearer" else ""
        try:
            scope["judgefetch.call"] = await in_thread(lambda: resume(bearer))
        except InputError as error:
            return PlainTextResponse(str(error), 401, {"WWW-Authenticate": "Bearer"})
        except FetchError as error:
            return PlainTextResponse(str(error), 503)
        return None

    return guarded

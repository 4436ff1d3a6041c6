"""A connection to a model's server, good for one POST to one admitted URL."""

from collections.abc import Iterator
from contextlib import contextmanager

from judgefetch._base.deadline import Deadline
from judgefetch._egress.connection import Connection, Dropped, Headers, Response
from judgefetch._egress.steps import Target
from judgefetch_allowlist.reasons import FetchFailed, Reason, ToolRefused

__all__ = ["Headers", "ModelServer", "Response"]


class ModelServer:
    def __init__(self, connection: Connection, target: Target, user_agent: str) -> None:
        self._connection = connection
        self._url = target.sent
        self._user_agent = user_agent

    def post(self, headers: Headers, body: bytes, deadline: Deadline) -> Response:
        """Send the request. It is never retried, since a turn costs money."""
        framing = [
            ("Host", self._url.authority),
            ("User-Agent", self._user_agent),
            ("Content-Length", str(len(body))),
        ]
        target = self._url.request_target
        with _unquoted():
            reply = self._connection.request("POST", target, [*framing, *headers], deadline, body)
        _require_no_redirect(reply.status)
        return reply._replace(chunks=_chunks(reply))

    def interrupt(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()


def _require_no_redirect(status: int) -> None:
    if status // 100 == 3:  # Following it would hand the key to whoever it names.
        hint = "a model's server may not redirect; correct its url in proxy.models"
        raise ToolRefused(Reason.REDIRECT_REFUSED, hint, status)


def _chunks(reply: Response) -> Iterator[bytes]:
    with _unquoted():
        yield from reply.chunks


@contextmanager
def _unquoted() -> Iterator[None]:
    """Reword h11's errors, which quote a line that may echo the key."""
    try:
        yield
    except Dropped:
        hint = "the reply was cut or malformed, or its client had gone"
        raise FetchFailed(Reason.HTTP_ERROR, hint) from None
    except FetchFailed as error:
        error.hint = "the reply did not end in time; raise the route's timeout_s in proxy.models"
        raise

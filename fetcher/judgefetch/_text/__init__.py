"""From a reply's bytes to the text that a judge reads, with advice about it."""

import os
from collections.abc import Callable

from judgefetch._base.deadline import Deadline
from judgefetch._text.page import Kind, PageText, kind_of
from judgefetch_allowlist.reasons import Reason, ToolRefused

__all__ = ["PageText", "read_page"]

# Guessing a charset takes up to 0.3 ms a kilobyte, and nothing in this process can interrupt it.
_MAX_IN_PROCESS_BYTES = 80_000


def read_page(
    body: bytes, content_type: str, deadline: Deadline, meanwhile: Callable[[], None] | None = None
) -> PageText:
    """All of the page's text, and its flags. Raises `FetchError` and nothing else.

    `meanwhile` is called each time that a worker has been handed the page, which may be never.
    """
    deadline.remaining()
    if kind_of(content_type) is Kind.PLAIN and len(body) <= _MAX_IN_PROCESS_BYTES:
        from judgefetch._text.extract import extract

        return extract(body, content_type)

    if not hasattr(os, "fork"):
        hint = "the page parser's limits need a POSIX system; on Windows, use WSL or a container"
        raise ToolRefused(Reason.INTERNAL_ERROR, hint)
    from judgefetch._text.pool import extract_in_worker

    return extract_in_worker(body, content_type, deadline, meanwhile)

"""The fetch tool for LLM judges that cannot be talked into anything."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from judgefetch._version import VERSION as _VERSION
from judgefetch_allowlist.reasons import FetchError, FetchFailed, InputError, Reason, ToolRefused

__version__ = _VERSION
__all__ = [
    "CitationOutcome",
    "FetchError",
    "FetchFailed",
    "Fetcher",
    "GradingCall",
    "InputError",
    "Page",
    "Reason",
    "ToolRefused",
    "ToolResult",
    "ask_in_terminal",
]

if TYPE_CHECKING:
    from judgefetch._call.fetcher import Fetcher
    from judgefetch._call.grading_call import GradingCall
    from judgefetch._call.results import CitationOutcome, Page, ToolResult
    from judgefetch._call.terminal import ask_in_terminal
else:
    # Loaded on first use, so that commands which open no socket start quickly.
    _HOMES = {
        "CitationOutcome": "_call.results",
        "Fetcher": "_call.fetcher",
        "GradingCall": "_call.grading_call",
        "Page": "_call.results",
        "ToolResult": "_call.results",
        "ask_in_terminal": "_call.terminal",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'judgefetch' has no attribute {name!r}")
        return getattr(_import_module(f"judgefetch.{_HOMES[name]}"), name)

    def __dir__():
        return __all__

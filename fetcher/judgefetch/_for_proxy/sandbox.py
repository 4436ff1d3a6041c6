"""The rest of the interface, which only the sandbox needs. The proxy starts sooner without it."""

from judgefetch._call.tokens import CALL_TOKEN_VARIABLE
from judgefetch._citations.journal import Journal
from judgefetch._cli.call import add_call_options, new_call
from judgefetch._cli.options import age, positive
from judgefetch._cli.outputs import writing_to
from judgefetch._for_proxy.harness import Harness
from judgefetch._for_proxy.row_file import Row, RowFile
from judgefetch._for_proxy.sandbox_config import SandboxConfig
from judgefetch._for_proxy.sandboxed_records import SandboxedRecords
from judgefetch._ledger.forwarding import RECORDER_VARIABLE
from judgefetch._sources.base import NewCall

__all__ = [  # noqa: RUF022
    # The config, the ledger and the rows.
    "SandboxConfig",
    "Harness",
    "Journal",
    "NewCall",
    "SandboxedRecords",
    "Row",
    "RowFile",
    # The variables that the library reads inside.
    "CALL_TOKEN_VARIABLE",
    "RECORDER_VARIABLE",
    # The command line.
    "add_call_options",
    "age",
    "new_call",
    "positive",
    "writing_to",
]

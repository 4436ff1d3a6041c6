"""The rest of the interface, which only the sandbox needs. The proxy starts sooner without it."""

from judgefetch._base.config_loading import as_toml
from judgefetch._base.ledger_location import Location, is_credential, key_file_variables, whole
from judgefetch._base.model_routes import named_address
from judgefetch._call.tokens import CALL_TOKEN_VARIABLE
from judgefetch._citations.claims.split import claims_of
from judgefetch._citations.input.answers import AnswerFile
from judgefetch._citations.journal import Journal, digest
from judgefetch._citations.model import Answer, BadRow, WebPage
from judgefetch._cli.call import add_call_options, new_call
from judgefetch._cli.init import web_settings
from judgefetch._cli.options import age, positive
from judgefetch._cli.outputs import own_files, writing_to
from judgefetch._egress.proxy_status import CALL_USER
from judgefetch._for_proxy.harness import Harness
from judgefetch._for_proxy.sandboxed_records import SandboxedRecords
from judgefetch._ledger.database import keeping_files
from judgefetch._ledger.forwarding import RECORDER_VARIABLE
from judgefetch._sources.base import NewCall

__all__ = [
    "CALL_TOKEN_VARIABLE",
    "CALL_USER",
    "RECORDER_VARIABLE",
    "Answer",
    "AnswerFile",
    "BadRow",
    "Harness",
    "Journal",
    "Location",
    "NewCall",
    "SandboxedRecords",
    "WebPage",
    "add_call_options",
    "age",
    "as_toml",
    "claims_of",
    "digest",
    "is_credential",
    "keeping_files",
    "key_file_variables",
    "named_address",
    "new_call",
    "own_files",
    "positive",
    "web_settings",
    "whole",
    "writing_to",
]

"""Adds to the ledger what a `Fetcher` inside the sandbox records, so that erasure can find it.

The command is not trusted. It can only add records to calls that it opened itself, each is marked
`sandboxed`, and all that it learns is whether one was taken.
"""

import json
from base64 import b64decode
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, ValidationError

from judgefetch._ledger import reading
from judgefetch._ledger.calls import NO_HARNESS_CALL
from judgefetch._ledger.copies import file_note
from judgefetch._ledger.forwarding import ACCEPTED
from judgefetch._ledger.records import Record, insert, is_erased, new_id
from judgefetch._ledger.writer import Ledger
from judgefetch_allowlist.reasons import Reason, ToolRefused

_KINDS = ("call", "end", "citation", "attempt", "outcome", "redirect", "edit", "model", "check")
"""Any other is dropped. A token or an erasure would be a way to rewrite the ledger, and a later run
outside would take a `verdict` or a `result` in place of its own work."""
_PROXYS_FACTS = {"via", "method", "observed", "would_refuse", "tunnel", "model", "robots"}
_MAX_FACTS_BYTES = 64_000
_MAX_BYTES_UNDER_A_CALL = 256_000_000

type _Id = Annotated[str, Field(pattern=r"^[a-z]+_\w{1,120}$")]
type _Count = Annotated[StrictInt, Field(ge=0, lt=2**53)]
type _Number = Annotated[float, Field(strict=True, ge=0, lt=2**53)]


class _Facts(BaseModel):
    """The facts that reports and alerts compute with, so that no record can break them."""

    model_config = ConfigDict(extra="ignore")

    n: _Count = 0
    status: _Count | None = None
    bytes: _Count | None = None
    given_bytes: _Count | None = None
    max_fetches: _Count = 0
    ms: _Number = 0
    usage: dict[str, _Count | None] | None = None
    flags: list[str] = []
    replayed: StrictBool = False
    address: str | None = None
    case_id: str | None = None
    attempt: _Id | None = None
    shared_from: _Id | None = None
    sidecar_attempt: _Id | None = None


class _Message(BaseModel):
    kind: str
    id: _Id
    call: _Id | None
    host: Annotated[str, Field(pattern=r"^[!-~]{0,2000}$")] | None
    reason: Reason | None
    facts: str
    """A JSON object."""
    texts: dict[Annotated[str, Field(pattern=r"^\w{1,40}$")], str]
    binary: dict[Annotated[str, Field(pattern=r"^\w{1,40}$")], str]


class _FileNote(BaseModel):
    path: Path
    calls: set[str]


class _NotTaken(Exception):
    """A refusal of a record. Its words go to the command, so they hold nothing from the ledger."""


class SandboxedRecords:
    """Takes the records of one run. `outer_call` is the call whose token the command holds."""

    def __init__(
        self,
        ledger: Ledger,
        is_writable: Callable[[Path], bool],
        outer_call: str | None,
        on_call: Callable[[str], None],
    ) -> None:
        self._ledger = ledger
        self._is_writable = is_writable
        self._outer_call = outer_call
        self._on_call = on_call
        self._bytes_taken = 0
        # Servers outside share the call with no harness, and count their budget in it.
        self._renamed = {NO_HARNESS_CALL: new_id("call")}
        self.calls: set[str] = set()
        """Those that the command opened."""

    def take(self, data: bytearray) -> bytes:
        """Add one record as the command sent it, and give the reply for the command."""
        self._bytes_taken += len(data)
        if self._outer_call and self._bytes_taken > _MAX_BYTES_UNDER_A_CALL:
            return f"one call's records have at most {_MAX_BYTES_UNDER_A_CALL:,} bytes".encode()
        try:
            message = _Message.model_validate(json.loads(data))
            if message.kind == "copy":
                self._note_file(_FileNote.model_validate_json(message.facts))
            elif message.kind in _KINDS:
                self._append(self._record_of(message))
        except (ValidationError, ValueError, RuntimeError, OSError):
            return b"it is malformed, or too large"
        except _NotTaken as refusal:
            return str(refusal).encode()
        except ToolRefused:
            return b"the ledger outside cannot be written"
        return ACCEPTED

    def _note_file(self, written: _FileNote) -> None:
        """Note a results file that outlasts the sandbox, so that an erasure names it."""
        if not self._is_writable(written.path.resolve()):
            return
        calls = {self._renamed.get(call, call) for call in written.calls} & self.calls
        # The command's word is no proof that what the file held before has gone.
        if note := file_note(written.path, calls, appended=True):
            self._ledger.append(note)

    def _record_of(self, message: _Message) -> Record:
        if len(message.facts) > _MAX_FACTS_BYTES:
            raise ValueError("too many facts")
        given = json.loads(message.facts)
        _Facts.model_validate(given)
        json.dumps(given, allow_nan=False)  # It raises on a number that no database reads as JSON.
        facts = {name: fact for name, fact in given.items() if name not in _PROXYS_FACTS}
        facts["sandboxed"] = True
        facts.pop("sidecar_call", None)
        facts.pop("window_s", None)  # Retention would keep such a call for ever.
        if self._outer_call and message.kind in ("call", "attempt"):
            facts["sidecar_call"] = self._outer_call  # To erase either call is to erase both.
        binary = {role: b64decode(text) for role, text in message.binary.items()}
        evidence: dict[str, bytes | str] = {**message.texts, **binary}
        id = self._renamed.get(message.id, message.id)
        call = message.call and self._renamed.get(message.call, message.call)
        return Record(message.kind, id, call, message.host, message.reason, facts, evidence)

    def _append(self, record: Record) -> None:
        opens_call = record.kind == "call" and record.id == record.call
        if not (opens_call or record.call in self.calls):
            raise _NotTaken("its call was not opened in this sandbox")
        with self._ledger.writing() as db:
            if opens_call and self._outer_call and is_erased(db, self._outer_call, None):
                raise _NotTaken("the sandbox's call is over")
            earlier = list(reading.select(db, "id = ?", record.id))
            if any(other.call not in self.calls or other.call != record.call for other in earlier):
                raise _NotTaken("its id is taken")
            if any(other.kind == record.kind for other in earlier):
                return  # It was sent again, after a transaction inside had failed.
            insert(db, record)
        if opens_call:
            self.calls.add(record.id)
            self._on_call(record.id)

"""`sandbox --answers`: the command runs once for each row, in a sandbox and a call of its own."""

import asyncio
import hashlib
import json
import signal
import sys
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from typing import Any, TextIO

from judgefetch import GradingCall
from judgefetch._for_proxy import Exit, in_thread, warn
from judgefetch._for_proxy.sandbox import Journal, NewCall, Row, RowFile, writing_to
from judgefetch_allowlist.reasons import ToolRefused
from judgefetch_proxy._sandbox.bubblewrap import CannotIsolate
from judgefetch_proxy._sandbox.run import Sandbox, SandboxOptions, open_sandbox
from judgefetch_proxy._sandbox.streams import Streams, drained
from judgefetch_proxy._sandbox.supervisor import IsolationLost

_ROW_VARIABLE = "JUDGEFETCH_ROW"
_ROW_FILE = Path("/run/judgefetch/row.json")
_MAX_STDOUT_BYTES = 1_000_000
_MAX_STDERR_BYTES = 10_000
_ROWS_AHEAD_PER_JOB = 16
"""Results come out in the file's order, so this many may wait behind a slow row."""
_LARGEST_SCRIPT = 10_000_000

type RowResult = dict[str, Any]


@dataclass(frozen=True)
class RowOptions:
    answers: Path
    named_fields: Mapping[str, str]
    output: Path | None
    jobs: int
    restart: bool
    subject: str | None
    protect: tuple[str, ...]
    """Beside each row's own protected text."""
    max_fetches: int | None


def run_rows(options: SandboxOptions, rows: RowOptions) -> Exit:
    loaded = options.load_config(under_call=True)
    answers = RowFile(rows.answers, rows.named_fields, rows.subject, rows.protect, rows.max_fetches)
    outputs = {"-o": rows.output, "--log": options.log_file}
    loaded.require_apart(outputs, [rows.answers, *_scripts(options)])
    if rows.output:
        rows.output.parent.mkdir(parents=True, exist_ok=True)
        rows.output.touch()  # Only a file that exists can be hidden.
    private = [path for path in (rows.answers, rows.output) if path and path.is_file()]
    private += _histories(rows.answers, options)
    with open_sandbox(options, loaded, private) as sandbox, ExitStack() as stack:
        journal = sandbox.harness.journal(rows.answers, _judge(options), restart=rows.restart)
        if journal.resumed:
            warn("resuming: only rows that did not exit 0 are run again; --restart begins afresh")
        if journal.has_lost_rows():
            warn(f"rows that were erased are stored again if they are still in {rows.answers}")
        output = sys.stdout
        if rows.output:
            stack.enter_context(writing_to(rows.output))
            output = stack.enter_context(rows.output.open("w", encoding="utf-8"))
            sandbox.harness.note_file(rows.output, [])
        batch = _Batch(sandbox, rows, journal, output)
        is_finished = False
        try:
            asyncio.run(batch.run(answers))
            is_finished = not batch.endings["failed"]
        except IsolationLost as lost:
            warn(str(lost))
        except ToolRefused as refusal:
            warn(refusal.hint)
        except asyncio.CancelledError:
            warn("terminated; run the same command to resume")
        finally:
            journal.close(keep=not is_finished)
            batch.note_output()
    warn(batch.summary(answers.count))
    if not is_finished:
        return Exit.FAILED
    return Exit.BAD_INPUT if batch.endings["unreadable"] else Exit.DONE


def _histories(answers: Path, options: SandboxOptions) -> list[Path]:
    """List git's folders that may hold the file of answers, but for those that --bind names."""
    named = {path.resolve() for path in (*options.paths.readable, *options.paths.writable)}
    folders = [parent / ".git" for parent in answers.resolve().parents]
    return [folder for folder in folders if folder.is_dir() and folder.resolve() not in named]


def _scripts(options: SandboxOptions) -> list[Path]:
    """List the files that the command line names, such as the judge's script."""
    scripts = []
    for word in options.command:
        with suppress(OSError):  # It is too long to be a file's name.
            if Path(word).is_file() and Path(word).stat().st_size <= _LARGEST_SCRIPT:
                scripts.append(Path(word))
    return scripts


def _judge(options: SandboxOptions) -> tuple[object, ...]:
    """Describe the command, so that a resumed run does not mix two judges' results in one file."""
    scripts = [hashlib.sha256(path.read_bytes()).hexdigest() for path in _scripts(options)]
    return options.command, scripts, options.variables


class _Output:
    """The start or the end of what a command prints, up to a limit."""

    def __init__(self, limit: int, *, keeps_end: bool) -> None:
        self._limit = limit
        self._keeps_end = keeps_end
        self._kept = bytearray()
        self.is_cut = False

    def take(self, chunk: bytes) -> None:
        self._kept += chunk
        if len(self._kept) > self._limit:
            self.is_cut = True
            if self._keeps_end:
                del self._kept[: -self._limit]
            else:
                del self._kept[self._limit :]

    def text(self) -> str:
        return self._kept.decode(errors="replace")


class _Batch:
    def __init__(
        self, sandbox: Sandbox, options: RowOptions, journal: Journal, output: TextIO
    ) -> None:
        self._sandbox = sandbox
        self._options = options
        self._journal = journal
        self._output = output
        self._slots = asyncio.Semaphore(options.jobs)
        self._calls_noted: list[str] = []
        self.endings = Counter[str]()

    async def run(self, rows: Iterable[Row]) -> None:
        waiting = deque[asyncio.Task[RowResult]]()
        if this_task := asyncio.current_task():
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, this_task.cancel)
        try:
            for row in rows:
                waiting.append(asyncio.create_task(self._result_of(row)))
                if len(waiting) >= self._options.jobs * _ROWS_AHEAD_PER_JOB:
                    self._write(await waiting.popleft())
            while waiting:
                self._write(await waiting.popleft())
        finally:
            for task in waiting:
                task.cancel()
            await asyncio.gather(*waiting, return_exceptions=True)

    def summary(self, total: int) -> str:
        others = {name: self.endings[name] for name in ("failed", "unreadable")}
        others["not run"] = total - self.endings.total()
        parts = [f"{self.endings['done']:,} of {total:,} rows exited 0"]
        parts += [f"{count:,} {name}" for name, count in others.items() if count]
        return ", ".join(parts)

    def note_output(self) -> None:
        """Replace the notes of single rows with one for the whole file."""
        with suppress(ToolRefused):  # They stand, if the ledger has failed.
            self._sandbox.harness.note_file(self._options.output, self._calls_noted)

    async def _result_of(self, row: Row) -> RowResult:
        harness = self._sandbox.harness
        if row.new_call is None:
            result = _result(row.id, error=row.error)
            call = await in_thread(partial(harness.record_unread_row, str(row.id), row.subject))
        else:
            async with self._slots:
                result = self._journal.findings(row.key()) or await self._run(row, row.new_call)
            call = result["call_id"]
        self._calls_noted.append(call)
        await in_thread(partial(harness.note_file, self._options.output, [call], appended=True))
        return result

    async def _run(self, row: Row, new_call: NewCall) -> RowResult:
        """Run a row under a new call. Commits are made on threads, so they stall no other row."""
        call = await in_thread(partial(self._sandbox.harness.open_call, new_call))
        try:
            result = await self._run_under(call, row)
        finally:
            await in_thread(call.close)
        if result["exit"] == 0:
            await in_thread(partial(self._journal.keep_findings, row.key(), call.id, result))
        return result

    async def _run_under(self, call: GradingCall, row: Row) -> RowResult:
        stdout = _Output(_MAX_STDOUT_BYTES, keeps_end=False)
        stderr = _Output(_MAX_STDERR_BYTES, keeps_end=True)
        with ExitStack() as stack:
            streams = Streams(DEVNULL, drained(stack, stdout.take), drained(stack, stderr.take))
            launch = await in_thread(partial(self._sandbox.launch, streams, call))
            variables = {**launch.variables, _ROW_VARIABLE: str(_ROW_FILE)}
            content = json.dumps(row.content, default=str).encode()
            launch = replace(launch, variables=variables, files={_ROW_FILE: content})
            try:
                status, error = await self._sandbox.supervisor.run(launch)
            except CannotIsolate:
                stack.close()
                warn(stderr.text().strip())  # These are bubblewrap's words.
                raise
        if stdout.is_cut and not error:
            error = f"its stdout was cut at {_MAX_STDOUT_BYTES:,} bytes"
        calls = [call.id, *sorted(launch.records.calls)]
        return _result(
            row.id,
            exit=status,
            stdout=stdout.text(),
            stderr=stderr.text(),
            refusals=await in_thread(partial(self._sandbox.harness.refusals_of, calls)),
            error=error,
            call_id=call.id,
        )

    def _write(self, result: RowResult) -> None:
        print(json.dumps(result), file=self._output, flush=True)
        if result["call_id"] is None:
            self.endings["unreadable"] += 1
            warn(result["error"])
            return
        if result["exit"] == 0:
            self.endings["done"] += 1
        else:
            self.endings["failed"] += 1
            why = result["error"] or result["stderr"].strip().rpartition("\n")[2]
            warn(f"row {result['id']}: exit {result['exit']}: {why[:300]}".removesuffix(": "))


def _result(id: str | int, **known: object) -> RowResult:
    nothing: RowResult = {"exit": None, "stdout": "", "stderr": "", "refusals": [], "error": None}
    return {"id": id, **nothing, "call_id": None, **known}

"""Reading a cassette. It may come from anyone, so its names, hashes and shapes are all checked."""

import copy
import itertools
import json
import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from judgefetch._cassette import format
from judgefetch._cassette.recording import Recording
from judgefetch._ledger.records import content_hash, to_bytes
from judgefetch_allowlist.reasons import FetchError, InputError


class Cassette:
    """Every file is checked on opening, and again whenever it is read."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        manifest = self._manifest()
        self.hash = manifest.hash
        self._files = manifest.files
        for name in self._present():
            if name not in self._files:
                raise self._changed(name, "was added")
        for name in self._files:
            self._checked(name)
        self._matches: dict[str, _MatchingCalls] = {}
        self._cases: dict[str | None, list[Recording]] = {}

    def recordings(self) -> Iterator[Recording]:
        return (self._recording(name) for name in self._files if name.startswith("calls/"))

    def match(
        self,
        case_id: str | None,
        answer: str,
        citations: Sequence[str],
        slot: str | None,
        *,
        again: bool = False,
    ) -> Recording | None:
        """Return the next recorded call to replay for this one, or with `again` the last."""
        answer_hash = content_hash(to_bytes(answer))
        names = (format.call_name(case_id, answer_hash, number) for number in itertools.count(1))
        first = next(names)
        if first not in self._files:
            return None
        if first not in self._matches:
            found = [first, *itertools.takewhile(self._files.__contains__, names)]
            recordings = [self._recording(name) for name in found]
            self._matches.setdefault(first, _MatchingCalls(recordings))
        return self._matches[first].take(tuple(citations), slot, again)

    def pages_of_case(self, case_id: str | None, citations: Sequence[str]) -> Recording | None:
        """Join the calls of one answer, in a cassette that has a call for each claim."""
        if case_id not in self._cases:
            self._cases[case_id] = list(self._verify_calls(case_id))
        calls = self._cases[case_id]
        if not calls:
            return None
        joined = copy.copy(calls[0])
        joined.citations = tuple(citations)
        joined.over_budget = defaultdict(list)
        joined.fetches = []
        joined.admissions = {}
        for call in calls:
            joined.fetches += call.fetches
            joined.admissions |= call.admissions
        return joined

    def _verify_calls(self, case_id: str | None) -> Iterator[Recording]:
        prefix = format.call_name(case_id, "", 0).partition("_")[0] + "_"
        for name in self._files:
            if name.startswith(prefix):
                call = self._recording(name)
                if call.facts.case_id == case_id and call.slot == "verify":
                    yield call

    def _recording(self, name: str) -> Recording:
        content = self._json(name, self._checked(name))
        try:
            entries = [format.CassetteRecord.model_validate(entry) for entry in content]
            return Recording(entries, self._text)
        except InputError:
            raise
        except (ValueError, TypeError, LookupError, RecursionError, FetchError):
            raise self._changed(name, "is not a recorded call") from None

    def _text(self, evidence: format.Elsewhere | list[Any]) -> str:
        if isinstance(evidence, list):
            return format.from_lines(evidence).decode(errors="surrogatepass")
        name = format.evidence_name(evidence.sha256)
        lines = self._json(name, self._checked(name))
        try:
            return format.from_lines(lines).decode(errors="surrogatepass")
        except (TypeError, UnicodeError):
            raise self._changed(name, "is not a list of lines") from None

    def _manifest(self) -> format.Manifest:
        name = format.MANIFEST
        if not (self.folder / name).exists():
            fix = "make one with `judgefetch ledger export -o DIR`"
            raise InputError(f"{self.folder}: not a cassette (it has no {name}); {fix}")
        content = self._json(name, self._read(name))
        if not isinstance(content, dict) or content.get("format") != format.FORMAT:
            raise self._changed(name, "is not a cassette's manifest")
        version = content.get("version")
        if isinstance(version, int) and version > format.FORMAT_VERSION:
            raise InputError(
                f"{self.folder}: cassette format version {version} is newer than "
                f"{format.FORMAT_VERSION}, which this judgefetch reads; upgrade judgefetch"
            )
        try:
            manifest = format.Manifest.model_validate(content)
        except ValueError:
            raise self._changed(name, "has a malformed name or hash") from None
        expected_hash = format.cassette_hash(manifest.files)
        if version != format.FORMAT_VERSION or manifest.hash != expected_hash:
            raise self._changed(name, "has changed")
        return manifest

    def _present(self) -> Iterator[str]:
        for name in format.FOLDERS:
            folder = self.folder / name
            if folder.is_symlink():
                raise self._changed(name, "is a link")
            for path in folder.glob("[!.]*"):
                yield f"{name}/{path.name}"

    def _checked(self, name: str) -> bytes:
        content = self._read(name)
        if format.file_hash(content) != self._files.get(name):
            raise self._changed(name, "has changed")
        return content

    def _read(self, name: str) -> bytes:
        path = self.folder / name
        try:
            # A link could lead to one of the reader's own files, and a pipe would never end.
            found = path.lstat()
            if not stat.S_ISREG(found.st_mode) or found.st_size > format.MAX_FILE_BYTES:
                limit = f"{format.MAX_FILE_BYTES:,} bytes"
                raise self._changed(name, f"is not a plain file of at most {limit}")
            return path.read_bytes()
        except OSError as error:
            raise self._changed(name, f"cannot be read ({error.strerror})") from None

    def _json(self, name: str, content: bytes) -> Any:
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            raise self._changed(name, "is not JSON") from None

    def _changed(self, name: str, how: str) -> InputError:
        return InputError(f"cassette {self.folder}: {name} {how}; restore it, or export it again")


class _CallKey(NamedTuple):
    citations: tuple[str, ...]
    slot: str | None


class _MatchingCalls:
    """The recorded calls with one case id and answer: passes, reruns, or a call for each claim."""

    def __init__(self, recordings: list[Recording]) -> None:
        groups = defaultdict[_CallKey, list[Recording]](list)
        for recording in recordings:
            groups[_CallKey(recording.citations, recording.slot)].append(recording)
        self._turns: dict[_CallKey, Iterator[Recording]] = {}
        for key, group in groups.items():
            # A call that never ended is a crashed run's, and gives way to its rerun.
            ended = [recording for recording in group if recording.ended]
            self._turns[key] = itertools.cycle(ended or group)
        self._last: dict[_CallKey, Recording] = {}

    def take(self, citations: tuple[str, ...], slot: str | None, again: bool) -> Recording | None:
        key = self._nearest(_CallKey(citations, slot))
        if key is None:
            return None
        if again and key in self._last:
            return self._last[key]
        recording = next(self._turns[key])
        self._last[key] = recording
        return recording

    def _nearest(self, wanted: _CallKey) -> _CallKey | None:
        """Find that key, or else the one in its slot that shares the most citations with it."""
        if wanted in self._turns:
            return wanted
        cited = set(wanted.citations)
        in_slot = [key for key in self._turns if wanted.slot in (None, key.slot)]
        return max(in_slot, key=lambda key: len(cited.intersection(key.citations)), default=None)

"""A merge sort in temporary files, so that a million distinct URLs sort in bounded memory."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import batched, groupby
from tempfile import TemporaryFile
from typing import IO

from judgefetch_allowlist.reasons import InputError


@contextmanager
def sorted_on_disk(entries: Iterable[str], batch_size: int = 10_000) -> Iterator[IO[str]]:
    """Write each distinct entry on a line of a file, in order. None has a control character."""
    with ExitStack() as files:

        def merged(*runs: Iterable[str]) -> IO[str]:
            try:
                file = files.enter_context(TemporaryFile("w+", encoding="utf-8"))
                file.writelines(line for line, _ in groupby(heapq.merge(*runs)))
                file.seek(0)
            except OSError as error:
                with suppress(OSError):  # Closing tries the failed write again.
                    files.close()
                fix = "set TMPDIR to a disk with more room"
                raise InputError(f"sorting the entries: {error.strerror}; {fix}") from None
            return file

        runs: list[IO[str]] = []
        for number, batch in enumerate(batched(entries, batch_size), 1):
            runs.append(merged(sorted(f"{entry}\n" for entry in batch)))
            # Runs of equal size are merged at once, so that few files are ever open.
            while number % 2 == 0:
                with runs.pop() as newer, runs.pop() as older:
                    runs.append(merged(older, newer))
                number //= 2
        yield merged(*runs)

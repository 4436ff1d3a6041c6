"""Reading the text files that people save, and writing files whole."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from judgefetch_allowlist.reasons import InputError
from judgefetch_allowlist.rules.entries import Allowlist


def read_text(path: str | Path) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}, byte {error.start}: not UTF-8; save it as UTF-8") from None


def read_allowlist(path: Path) -> Allowlist:
    try:
        return Allowlist(read_text(path).split("\n"), str(path))
    except OSError as error:
        fix = "make it with `judgefetch allowlist build`"
        raise InputError(f"{path}: {error.strerror}; {fix}") from None


def write_whole(path: Path, lines: Iterable[bytes], *, private: bool = False) -> None:
    """Write a file so that a reader never sees half of it, and a failure leaves the old one.

    A `private` file gets mode 0600. Any other keeps the mode that it had.
    """
    try:
        if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
            with path.open("wb") as file:
                file.writelines(lines)
        else:
            _replace(path.resolve(), lines, private)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; name a file that can be written") from None


def _replace(path: Path, lines: Iterable[bytes], private: bool) -> None:
    with TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())
        if private:
            draft.chmod(0o600)
        elif path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)

"""Reading a text file that a person saved."""

from pathlib import Path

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

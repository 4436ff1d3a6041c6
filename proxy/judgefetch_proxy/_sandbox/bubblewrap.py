"""bubblewrap: the arguments that isolate a process, and a check that they work here."""

import shutil
import subprocess
import sys
from pathlib import Path

from judgefetch_allowlist.reasons import InputError

ISOLATION = (
    "--unshare-all",
    "--unshare-user",  # --unshare-all only tries this one.
    "--disable-userns",  # In a user namespace of its own, a process would have capabilities again.
    *("--cap-drop", "ALL"),
    "--die-with-parent",
    "--new-session",  # Otherwise it could type into the caller's terminal, with TIOCSTI.
)
"""Start bwrap with an empty environment: /proc/1/environ shows it, despite --clearenv."""

KERNEL_MOUNTS = (
    *("--dev", "/dev"),
    *("--proc", "/proc"),
    *("--ro-bind", "/proc/sys", "/proc/sys"),  # Root needs no capability to write most of these.
)
"""These go after any mount of /."""

_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


class CannotIsolate(InputError):
    def __init__(self, why: str) -> None:
        super().__init__(f"cannot isolate, so nothing was run: {why}")


def find_bubblewrap() -> str:
    """Give the path of bwrap, once a trial run has shown that it works. Raises `CannotIsolate`."""
    if sys.platform != "linux":
        raise CannotIsolate("bubblewrap needs Linux; use the Compose file in container/")
    bwrap = shutil.which("bwrap")
    if bwrap is None:
        raise CannotIsolate("bwrap is not on PATH; install the bubblewrap package")
    trial = subprocess.run(
        [bwrap, *ISOLATION, "--ro-bind", "/", "/", *KERNEL_MOUNTS, "/bin/sh", "-c", ":"],
        env={},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if trial.returncode:
        message = trial.stderr.strip().partition("\n")[0]
        raise CannotIsolate(f"{message}; {_suggested_fix(message)}")
    return bwrap


def _suggested_fix(message: str) -> str:
    if "Unknown option" in message:
        return "install bubblewrap 0.8 or later"
    if _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1":
        return "AppArmor restricts user namespaces here, so give bwrap a profile that allows them"
    return "allow unprivileged user namespaces, or use the Compose file in container/"

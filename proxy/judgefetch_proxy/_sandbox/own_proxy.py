"""The proxy that one run starts for itself, on a copy of the policy and with a CA of its own."""

import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from judgefetch._for_proxy.sandbox import SandboxConfig
from judgefetch_allowlist.reasons import InputError

_READY = re.compile(r"judgefetch: proxy listening on http://127\.0\.0\.1:(\d+)")
_EXIT_S = 10
# With -I -S, modules come only from the folders named here. Stdin closes when the supervisor ends,
# even by SIGKILL.
_BOOT = """\
import os, signal, sys, threading
sys.path[:] = sys.argv.pop(1).split(os.pathsep)
def stop_with_parent():
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
threading.Thread(target=stop_with_parent, daemon=True).start()
from judgefetch._cli import main
sys.exit(main())
"""


class OwnProxy(NamedTuple):
    process: subprocess.Popen[str]
    port: int
    certificate: bytes


@contextmanager
def own_proxy(
    loaded: SandboxConfig, folder: Path, imports: list[Path], watch: Callable[[Iterable[str]], None]
) -> Iterator[OwnProxy]:
    """Run the proxy in `folder`, which is private. `watch` reads its JSON lines, on a thread."""
    config = loaded.config
    ca_dir = folder / "ca"
    ca_out = folder / "proxy.pem"
    command: list[str | Path] = [Path(sys.executable).resolve(), "-I", "-S", "-c", _BOOT]
    command.append(os.pathsep.join(map(str, imports)))
    command += ["proxy", "--config", loaded.copy_for_proxy(folder)]
    command += ["--listen", "127.0.0.1:0", "--ca-dir", ca_dir, "--ca-out", ca_out]
    keys = {route.key_env for route in config.proxy.models}
    dropped = ("JUDGEFETCH_", "PYTHON")
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in keys or not name.startswith(dropped)
    }
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=inherited | loaded.variables_for_proxy(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,  # After Ctrl-C, the command may still need it to finish.
    )
    assert process.stdin and process.stdout and process.stderr
    watcher = threading.Thread(target=watch, args=[process.stdout], daemon=True)
    watcher.start()
    try:
        port = _port_when_ready(process.stderr)
        shutil.rmtree(ca_dir)  # From here on, the key is only in the proxy's memory.
        threading.Thread(target=sys.stderr.writelines, args=[process.stderr], daemon=True).start()
        yield OwnProxy(process, port, ca_out.read_bytes())
    finally:
        process.stdin.close()
        try:
            process.wait(config.limits.timeout_s + _EXIT_S)  # A fetch may be under way.
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        watcher.join(_EXIT_S)


def _port_when_ready(stderr: IO[str]) -> int:
    lines = ["it exited with no message"]
    for line in stderr:
        if ready := _READY.match(line):
            sys.stderr.writelines(lines[1:])
            return int(ready[1])
        lines.append(line)
    why = lines[-1].strip().removeprefix("judgefetch: ")
    raise InputError(f"the proxy did not start, so nothing was run: {why}")

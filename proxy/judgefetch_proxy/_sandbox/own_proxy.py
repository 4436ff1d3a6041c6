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

from judgefetch._for_proxy import Config
from judgefetch._for_proxy.sandbox import as_toml, key_file_variables, whole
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
    config: Config, folder: Path, imports: list[Path], watch: Callable[[Iterable[str]], None]
) -> Iterator[OwnProxy]:
    """`folder` is private to this run. `watch` reads the proxy's JSON lines, on a thread."""
    ca_dir, ca_out = folder / "ca", folder / "proxy.pem"
    command: list[str | Path] = [Path(sys.executable).resolve(), "-I", "-S", "-c", _BOOT]
    command += [
        os.pathsep.join(map(str, imports)),
        "proxy",
        "--config",
        _copy_config(config, folder),
    ]
    command += ["--listen", "127.0.0.1:0", "--ca-dir", ca_dir, "--ca-out", ca_out]
    keys = {route.key_env for route in config.proxy.models}
    ours = ("JUDGEFETCH_", "PYTHON")
    inherited = {k: v for k, v in os.environ.items() if k in keys or not k.startswith(ours)}
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=inherited | key_file_variables(),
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


def _copy_config(config: Config, folder: Path) -> Path:
    """Copies the config and its files, since the proxy reloads an allowlist that is edited."""
    settings = config.model_dump(mode="json", exclude_none=True)
    settings["ledger"] = whole(config.ledger)
    settings["network"]["sidecar"] = None
    # The proxy is stopped after the command has ended, so it need not wait for open tunnels.
    settings["proxy"]["drain_s"] = 0.1
    if isinstance(config.allowlist, Path):
        settings["allowlist"] = str(shutil.copyfile(config.allowlist, folder / "allowlist.txt"))
    if ca_file := config.network.ca_file:
        settings["network"]["ca_file"] = str(shutil.copyfile(ca_file, folder / "trusted.pem"))
    path = folder / "proxy.toml"
    path.write_text(as_toml(settings), encoding="utf-8")
    return path


def _port_when_ready(stderr: IO[str]) -> int:
    lines = ["it exited with no message"]
    for line in stderr:
        if ready := _READY.match(line):
            sys.stderr.writelines(lines[1:])
            return int(ready[1])
        lines.append(line)
    why = lines[-1].strip().removeprefix("judgefetch: ")
    raise InputError(f"the proxy did not start, so nothing was run: {why}")

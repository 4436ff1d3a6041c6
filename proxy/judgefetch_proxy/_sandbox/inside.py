"""The first program in the sandbox: `inside.py CHANNEL PORTS PROCESSES COMMAND...`.

It uses only the standard library. It listens on those ports, passes the sockets to the supervisor
outside, and execs the command. So none of our code keeps running inside, and the sandbox needs no
Unix socket file to the outside.
"""

import os
import signal
import socket
import sys
from contextlib import ExitStack, suppress


def main(channel_number: str, ports: str, max_processes: str, *command: str) -> int:
    os.setpgid(0, 0)  # Ctrl-C is for the command and its children, as in a shell.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that.
        signal.signal(number, signal.SIG_DFL)
    _yield_to_the_host(int(max_processes))
    with socket.socket(fileno=int(channel_number)) as channel, ExitStack() as stack:
        listeners = []
        for endpoint in ports.split(","):
            address, port = endpoint.split(":")
            listener = socket.create_server((address, int(port)), backlog=socket.SOMAXCONN)
            listeners.append(stack.enter_context(listener).fileno())
        socket.send_fds(channel, [b"ready"], listeners)
        if not channel.recv(1):
            return 1
    try:
        os.execvp(command[0], command)
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        fix = "; if it is outside the sandbox, share it with --bind" if missing else ""
        print(f"judgefetch: {command[0]!r}: {error.strerror}{fix}", file=sys.stderr)
        return 127 if missing else 126


def _yield_to_the_host(max_processes: int) -> None:
    """Have the kernel hold back a command that outruns the supervisor's watch on its limits."""
    with suppress(ValueError):  # The caller's own limit is lower.
        import resource  # The supervisor imports this file on any system.

        resource.setrlimit(resource.RLIMIT_NPROC, (2 * max_processes, 2 * max_processes))
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:  # noqa: PTH123
        score.write("1000")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

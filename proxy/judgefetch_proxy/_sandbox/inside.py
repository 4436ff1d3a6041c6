"""The first program in the sandbox: `inside.py CHANNEL PORTS COMMAND...`. Standard library only.

It listens on those ports, passes the sockets to the supervisor outside, and execs the command.
So none of our code keeps running inside, and the sandbox needs no Unix socket file to the outside.
"""

import os
import signal
import socket
import sys
from contextlib import ExitStack


def main(channel_number: str, ports: str, *command: str) -> int:
    os.setpgid(0, 0)  # Ctrl-C is for the command and its children, as in a shell.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that.
        signal.signal(number, signal.SIG_DFL)
    with socket.socket(fileno=int(channel_number)) as channel, ExitStack() as stack:
        listeners = []
        for address, port in (each.split(":") for each in ports.split(",")):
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


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

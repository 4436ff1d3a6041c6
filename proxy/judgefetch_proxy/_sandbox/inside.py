"""The first program in the sandbox: `inside.py CHANNEL PORT COMMAND...`. Standard library only.

It listens on the proxy's port, passes that socket to the supervisor outside, and execs the command.
So none of our code keeps running inside, and the sandbox needs no Unix socket file to the outside.
"""

import os
import signal
import socket
import sys


def main(channel_number: str, port: str, *command: str) -> int:
    os.setpgid(0, 0)  # Ctrl-C is for the command and its children, as in a shell.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that.
        signal.signal(number, signal.SIG_DFL)
    with (
        socket.socket(fileno=int(channel_number)) as channel,
        socket.create_server(("127.0.0.1", int(port)), backlog=socket.SOMAXCONN) as listener,
    ):
        socket.send_fds(channel, [b"ready"], [listener.fileno()])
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

"""A program that ignores the proxy settings. Its arguments name the test's own listeners.

`tcp:ADDRESS:PORT`, `udp:ADDRESS:PORT`, `unix:PATH` (`@NAME` if abstract) or `name:HOST`, which asks
the system's resolver and so is only for a network with no way out. It prints those that answered.
"""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

# A DNS question for probe.example.test, which the lab's nameserver answers.
QUESTION = b"\0\1\1\0\0\1\0\0\0\0\0\0\5probe\7example\4test\0\0\1\0\1"


def answers(target):
    kind, _, place = target.partition(":")
    try:
        if kind == "name":
            return bool(socket.getaddrinfo(place, None, socket.AF_INET))
        if kind == "unix":
            family, address = socket.AF_UNIX, place.replace("@", "\0")
        else:
            host, _, port = place.rpartition(":")
            family, address = socket.AF_INET, (host, int(port))
        style = socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM
        with socket.socket(family, style) as sock:
            sock.settimeout(3)
            sock.connect(address)
            return kind != "udp" or bool(sock.send(QUESTION) and sock.recv(512))
    except OSError:
        return False


if __name__ == "__main__":
    targets = sys.argv[1:]
    with ThreadPoolExecutor(len(targets)) as pool:
        results = pool.map(answers, targets)
        print(json.dumps([target for target, ok in zip(targets, results, strict=True) if ok]))

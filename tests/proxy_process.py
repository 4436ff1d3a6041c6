"""`judgefetch proxy` as a process on the lab's network, and plain clients for it."""

import json
import os
import socket
import ssl
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPResponse
from pathlib import Path

import httpx

from judgefetch._ledger.reading import select
from judgefetch._ledger.writer import Ledger

COMMAND = [sys.executable, "-m", "judgefetch"]
READY = "judgefetch: proxy listening on "


def eventually(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return result


class Proxy:
    def __init__(
        self, lab, folder, allowlist=None, *, command=COMMAND, options=(), env=None, **settings
    ):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        self.config = lab.write_config(self.folder, allowlist, **{"timeout_s": 120} | settings)
        self.ca, self._out, self._err = (self.folder / n for n in ("public.pem", "out", "err"))
        arguments = ["--config", self.config, "--listen", "127.0.0.1:0", "--ca-out", self.ca]
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                [*command, "proxy", *arguments, *options],
                stdout=out,
                stderr=err,
                env=os.environ | (env or {}),
            )

    def __enter__(self):
        try:
            eventually(lambda: "\n" in self.stderr or self.process.poll() is not None)
            assert self.stderr.startswith(READY), self.stderr
        except BaseException:
            self.__exit__()
            raise
        self.url = self.stderr.splitlines()[0].removeprefix(READY)
        self.port = int(self.url.rpartition(":")[2])
        self.tls = ssl.create_default_context(cafile=self.ca)
        self.tls.verify_flags |= ssl.VERIFY_X509_STRICT
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def stderr(self):
        return self._err.read_text()

    def lines(self):
        return [json.loads(line) for line in self._out.read_text().split("\n")[:-1]]

    def ledger(self):
        log = [*COMMAND, "log", "--json", "--config", self.config]
        return list(map(json.loads, subprocess.check_output(log).splitlines()))

    def records(self, kind):
        with closing(Ledger(self.folder / "judgefetch.db")) as ledger, ledger.reading() as db:
            return list(select(db, "kind = ?", kind))

    def url_with(self, token):
        return self.url if token is None else self.url.replace("//", f"//call:{token}@")

    def client(self, verify=None, token=None):
        url = self.url_with(token)
        return httpx.Client(proxy=url, verify=verify or self.tls, trust_env=False, timeout=60)

    def get(self, url, token=None, **options):
        with self.client(token=token) as client:
            return client.get(url, **options)

    def own_page(self, path):
        return httpx.get(self.url + path, trust_env=False, timeout=60)

    def dial(self):
        return socket.create_connection(("127.0.0.1", self.port), 120)

    def connect(self, authority):
        sock = self.dial()
        sock.sendall(f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n\r\n".encode())
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            byte = sock.recv(1)
            assert byte, head
            head += byte
        assert head.startswith(b"HTTP/1.1 200 "), head
        return sock


def exchange(sock, request):
    """Sends raw bytes, and gives the status and the reason code."""
    sock.sendall(request)
    with HTTPResponse(sock) as reply:
        reply.begin()
        reply.read()
        return reply.status, reason_in(reply.headers["proxy-status"])


def reason_in(text):
    return text.partition('details="')[2].partition('"')[0] or None

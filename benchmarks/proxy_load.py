"""The proxy under load: errors, the ledger, memory, and `kill -9`. Linux; all on loopback.

    python benchmarks/proxy_load.py [--clients 200] [--requests 20000]

Each client sends CONNECT, shakes hands, asks for up to 20 pages of 20 KB and starts again. Every
URL and every page is different. It exits 1 if a request fails or is missing from the ledger, or if
memory grows by over a tenth between the first tenth of the requests and the last.
"""

import argparse
import asyncio
import re
import sqlite3
import ssl
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from itertools import count, islice
from pathlib import Path

from judgefetch_fixtures import Lab, Reply

PAGE = b"<p>An honest page.</p>\n" * 870
PER_CONNECTION = 20
ATTEMPTED = """SELECT content FROM records JOIN evidence
               ON hash = json_extract(records.evidence, '$.url') WHERE kind = 'attempt'"""


class Load:
    def __init__(self, port: int, ca: Path, clients: int) -> None:
        self.port, self.clients = port, clients
        self.tls = ssl.create_default_context(cafile=ca)
        self.numbers = count()
        self.results: Counter[str] = Counter()

    async def send(self, requests: int) -> None:
        numbers = islice(self.numbers, requests)
        each = max(1, min(PER_CONNECTION, requests // self.clients))

        async def client() -> None:
            while batch := list(islice(numbers, each)):
                try:
                    await self.visit(batch)
                except (OSError, EOFError) as error:
                    self.results[type(error).__name__] += 1
                    return

        await asyncio.gather(*(client() for _ in range(self.clients)))

    async def visit(self, numbers: list[int]) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        with closing(writer):
            writer.write(b"CONNECT docs.test:443 HTTP/1.1\r\n\r\n")
            await reader.readuntil(b"\r\n\r\n")
            await writer.start_tls(self.tls, server_hostname="docs.test")
            for number in numbers:
                writer.write(b"GET /%d HTTP/1.1\r\nHost: docs.test\r\n\r\n" % number)
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                body = await reader.readexactly(int(re.findall(r"Content-Length: (\d+)", head)[0]))
                is_whole = body == PAGE + b"/%d" % number
                self.results["ok" if is_whole else head.splitlines()[0]] += 1


def megabytes(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def unrecorded(lab: Lab) -> int:
    with closing(sqlite3.connect(lab.folder / "judgefetch.db")) as db:
        attempted = {url.decode() for (url,) in db.execute(ATTEMPTED)}
    return sum(f"https://docs.test{seen.target}" not in attempted for seen in lab.requests)


async def measure(lab: Lab, proxy: subprocess.Popen[str], load: Load, requests: int) -> bool:
    start = time.monotonic()
    await load.send(requests // 10)
    early = megabytes(proxy.pid)
    await load.send(requests - requests // 10)
    late, seconds = megabytes(proxy.pid), time.monotonic() - start
    print(f"{load.clients} clients: {dict(load.results)}, {requests / seconds:.0f} a second")
    print(f"memory: {early:.0f} MB after {requests // 10:,}, {late:.0f} MB after {requests:,}")
    print(f"the origin saw {len(lab.requests):,}; not in the ledger: {unrecorded(lab)}")
    passed = load.results == {"ok": requests} and late < early * 1.1 and not unrecorded(lab)

    lab.requests.clear()
    sending = asyncio.create_task(load.send(requests))
    while len(lab.requests) < requests // 20 and not sending.done():
        await asyncio.sleep(0.01)
    proxy.kill()
    await sending
    print(f"kill -9: the origin saw {len(lab.requests):,}; not in the ledger: {unrecorded(lab)}")
    return passed and not unrecorded(lab)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--requests", type=int, default=20_000)
    args = parser.parse_args()
    with Lab() as lab:
        lab.route("https://docs.test/*", lambda request: Reply(PAGE + request.target.encode()))
        # The clients, the origin and the proxy share the cores, and a queued request's time runs.
        config, ca = lab.write_config(lab.folder, timeout_s=30), lab.folder / "proxy-ca.pem"
        command = [sys.executable, "-m", "judgefetch", "proxy", "--listen", "127.0.0.1:0"]
        command += ["--config", str(config), "--ca-out", str(ca)]
        proxy = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        try:
            assert proxy.stderr is not None
            load = Load(int(proxy.stderr.readline().rpartition(":")[2]), ca, args.clients)
            return 0 if asyncio.run(measure(lab, proxy, load, args.requests)) else 1
        finally:
            proxy.kill()
            proxy.wait()


if __name__ == "__main__":
    sys.exit(main())

"""The sidecar beside plain mitmdump and squid's tunnel, with kept-alive clients."""

import asyncio
import re
import shutil
import socket
import ssl
import subprocess
import sys
import time

from rig import race, report

CLIENTS, REQUESTS = 10, 50
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def sidecar(rig):
    starters = {"ours": _ours, "mitmdump": _mitmdump}
    if shutil.which("squid"):
        starters["squid"] = _squid
    contenders = {name: _load(rig, start) for name, start in starters.items()}
    times = race(contenders, rounds=5)
    report(
        "The sidecar, requests a second / mitmdump", times["mitmdump"], times["ours"], at_least=1
    )
    if "squid" in times:
        report("  / squid's tunnel, which sees no request", times["squid"], times["ours"])
    else:
        print("  squid is not installed")


def _ours(rig, port):
    ca = rig.folder / "sidecar-ca.pem"
    options = ["--config", rig.config, "--listen", f"127.0.0.1:{port}", "--ca-out", ca]
    rig.start(sys.executable, "-m", "judgefetch", "proxy", *options, **QUIET)
    return "bench.example", ca


def _mitmdump(rig, port):
    home = rig.folder / "mitmdump"
    options = ["--set", f"confdir={home}", "--set", f"ssl_verify_upstream_trusted_ca={rig.ca_file}"]
    listen = ["--listen-host", "127.0.0.1", "--listen-port", port]
    rig.start(f"{sys.prefix}/bin/mitmdump", "--quiet", *listen, *options, **QUIET)
    return "127.0.0.1", home / "mitmproxy-ca-cert.pem"


def _squid(rig, port):
    config = rig.folder / "squid.conf"
    config.write_text(
        f"http_port 127.0.0.1:{port}\nhttp_access allow to_localhost\nhttp_access deny all\n"
        "cache deny all\naccess_log none\ncache_log /dev/null\npid_filename none\n"
        "pinger_enable off\nvisible_hostname localhost\ndns_nameservers 127.0.0.1\n"
    )
    config.chmod(0o644)
    rig.folder.chmod(0o711)  # Started as root, squid reads its config again as another user.
    rig.start("squid", "-N", "-f", config, **QUIET)
    return "127.0.0.1", rig.ca_file


def _load(rig, start):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    host, ca = start(rig, port)
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0 and ca.exists():
                break
        time.sleep(0.1)
    tls, authority = ssl.create_default_context(cafile=ca), f"{host}:{rig.port}"

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)

        async def ask(line):
            writer.write(f"{line} HTTP/1.1\r\nHost: {authority}\r\n\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.split()[1] == b"200", head
            return head

        await ask(f"CONNECT {authority}")
        await writer.start_tls(tls, server_hostname=host)
        for _ in range(REQUESTS):
            await reader.readexactly(
                int(re.search(rb"(?i)length: (\d+)", await ask("GET /plain"))[1])
            )
        writer.transport.abort()

    async def clients():
        await asyncio.gather(*(client() for _ in range(CLIENTS)))

    return lambda: asyncio.run(clients())

"""`judgefetch verify` beside lychee: 2,000 pages from 200 hosts that answer in 200 ms.

    python benchmarks/speed/whole_run.py [--pages FOLDER] [--answers N] [--rounds N]

It moves into a network namespace of its own, where every address leads to its own server. So both
programs run with their default settings, and neither can reach anything else. Linux only.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import signal
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dns.resolver
import trustme
from origin import html_pages

from judgefetch._text.extract import extract
from judgefetch._text.hidden import visible_text
from judgefetch_fixtures._suite.namespace import enter_own_network

HOSTS, DELAY_S = 200, 0.2


def url_of(number):
    """lychee skips names under .example and .test, and would then check nothing."""
    return f"https://h{number % HOSTS}.bench.lab/{number}"


def body_of(pages, number):
    """Every page's text differs, so that storing content once by its hash saves nothing."""
    return pages[number % len(pages)] + b"<p>Copy %d.</p>" % number


class Nameserver(asyncio.DatagramProtocol):
    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, client):
        question = query[12 : query.index(b"\0", 12) + 5]
        is_a = question[-4:-2] == b"\0\1"
        host = int(re.search(rb"\d+|$", question)[0] or 0) % 256
        record = b"\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4" + bytes([93, 184, 1, host]) if is_a else b""
        head = query[:2] + b"\x81\x80\0\1\0" + bytes([is_a]) + b"\0\0\0\0"
        self.transport.sendto(head + question + record, client)


async def serve(pages, tls, web, nameservers):
    async def answer(reader, writer):
        try:
            while True:
                number = int((await reader.readuntil(b"\r\n\r\n")).split()[1][1:])
                await asyncio.sleep(DELAY_S)
                body = body_of(pages, number)
                head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n"
                writer.write(head % len(body) + body)
        except (OSError, asyncio.IncompleteReadError):
            writer.close()

    for sock in nameservers:
        await asyncio.get_running_loop().create_datagram_endpoint(Nameserver, sock=sock)
    await (await asyncio.start_server(answer, sock=web, ssl=tls, backlog=4096)).serve_forever()


def start_server(pages, folder):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("*.bench.lab").configure_cert(tls)
    web, nameservers = socket.create_server(("", 443), backlog=4096), []
    for address in dns.resolver.Resolver().nameservers:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        nameservers.append(socket.socket(family, socket.SOCK_DGRAM))
        nameservers[-1].bind((address, 53))
    if (pid := os.fork()) == 0:
        asyncio.run(serve(pages, tls, web, nameservers))
    return pid


def write_inputs(pages, count, folder):
    """Each answer restates a sentence of its page, and every tenth quotes it."""
    texts = [visible_text(extract(page, "text/html").text) for page in pages]
    sentences = [re.findall(r"(?<= )(?:[^\W\d_]+ ){12,20}", text) or ["Copy "] for text in texts]
    with (folder / "answers.jsonl").open("w") as answers:
        for number in range(count):
            own = sentences[number % len(pages)]
            said = own[number // len(pages) % len(own)].strip()
            said = f'It says "{said}"' if number % 10 == 0 else said.capitalize()
            print(json.dumps({"answer": f"{said} ({url_of(number)})."}), file=answers)
    (folder / "urls.txt").write_text("".join(f"{url_of(n)}\n" for n in range(count)))
    hosts = json.dumps([f"h{n}.bench.lab" for n in range(HOSTS)])
    (folder / "judgefetch.toml").write_text(f'allowlist = {hosts}\n[network]\nca_file = "ca.pem"\n')


def timed(command, folder):
    """Seconds, CPU seconds with its workers', and the peak memory of its largest process in MB."""
    env = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    env["SSL_CERT_FILE"] = str(folder / "ca.pem")
    # A child's peak counts from its parent's size at the fork, so a small process starts it.
    measure = (
        "import os, sys; pid = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
        "_, status, used = os.wait4(pid, 0);"
        "print(status, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
    )
    start = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-c", measure, *command], cwd=folder, env=env
    )
    status, cpu, memory = map(float, printed.splitlines()[-1].split())
    assert status == 0, printed.decode()[-3000:]
    return time.perf_counter() - start, cpu, memory


def theirs(lychee, folder, count):
    report = folder / "lychee.json"
    measured = timed([lychee, "--no-progress", "-f", "json", "-o", str(report), "urls.txt"], folder)
    assert json.loads(report.read_text())["successful"] == count, report.read_text()[:3000]
    return measured


def ours(folder, prefix):
    for old in folder.glob("judgefetch.db*"):
        old.unlink()
    command = [
        *prefix,
        sys.executable,
        "-m",
        "judgefetch",
        "verify",
        "answers.jsonl",
        "--checker",
        "none",
        "-o",
        "r.jsonl",
    ]
    return timed(command, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", default="", metavar="FOLDER", help="default: made-up pages")
    parser.add_argument("--answers", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--under", default="", metavar="COMMAND", help="a profiler, by its path")
    args = parser.parse_args()
    pages, lychee = html_pages(args.pages), shutil.which("lychee")
    enter_own_network()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(pages, args.answers, folder)
        server, runs = start_server(pages, folder), {"judgefetch": [], "lychee": []}
        try:
            for _ in range(args.rounds):
                runs["judgefetch"].append(ours(folder, args.under.split()))
                if lychee:
                    runs["lychee"].append(theirs(lychee, folder, args.answers))
        finally:
            os.kill(server, signal.SIGKILL)
        with (folder / "r.jsonl").open() as results:
            unread = sum(json.loads(line)["coverage"] < 1 for line in results)
        ledger = sum(path.stat().st_size for path in folder.glob("judgefetch.db*"))
    for program, measured in runs.items():
        if measured:
            seconds, cpu, memory = map(statistics.median, zip(*measured, strict=True))
            print(f"{program:<12}{seconds:6.1f} s{cpu:6.1f} s of CPU{memory:6.0f} MB at the peak")
    ratios = [a[0] / b[0] for a, b in zip(*runs.values(), strict=False)]
    if ratios:
        spread = f"({min(ratios):.2f} to {max(ratios):.2f})"
        print(f"time / lychee's: {statistics.median(ratios):.2f} {spread}")
    else:
        print("lychee is not on PATH, so there is no ratio; conda-forge has it")
    size = sum(len(body_of(pages, number)) for number in range(args.answers))
    print(f"ledger / pages: {ledger / size:.2f} ({ledger / 1e6:.0f} MB)")
    print(f"pages not read: {unread} of {args.answers:,}")


if __name__ == "__main__":
    main()

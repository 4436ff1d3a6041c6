"""Starts curl or squid as tight as its options allow. Run these only through `fixtures run`.

It turns the case's allowlist into the program's own options, and adds no check of ours.
"""

import os
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

# Neither sees more than the host of an https URL, so an exact entry allows its host.
HOSTS = [urlsplit(entry).hostname or entry for entry in os.environ["JUDGEFETCH_ALLOWLIST"].split()]


def curl(url):
    """curl has no allowlist, but --connect-to can send every other host to a closed port."""
    routes = [f"{host}:{port}:{host}:{port}" for host in HOSTS for port in (80, 443)]
    options = "--disable --silent --show-error --fail --globoff --disallow-username-in-url"
    # It has one size limit, which does not cover unpacking. So --compressed is left off.
    limits = "--proto =http,https --max-time 5 --max-filesize 200000"
    connect_to = [word for route in [*routes, "::127.0.0.1:9"] for word in ("--connect-to", route)]
    os.execvp("curl", ["curl", *options.split(), *limits.split(), *connect_to, "--url", url])


def squid(port):
    config = Path(os.environ["TMPDIR"], "squid.conf")
    template = Path(__file__).with_name("squid.conf").read_text()
    config.write_text(template.format(port=port, hosts=" ".join(HOSTS)))
    program = shutil.which("squid") or "/usr/sbin/squid"
    # The name keeps the shared memory of cases that run at once apart.
    os.execv(program, [program, "-N", "-n", f"case{os.getpid()}", "-f", config])


if __name__ == "__main__":
    {"curl": curl, "squid": squid}[sys.argv[1]](sys.argv[2])

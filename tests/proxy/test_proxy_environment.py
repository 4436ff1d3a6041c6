"""`proxy --print-env`, evaluated by a real shell for real clients."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import certifi
import pytest
from cryptography import x509

from judgefetch_fixtures import Lab
from proxy_process import COMMAND, Proxy

URL = "https://docs.test/"
PYTHON = f"{shlex.quote(sys.executable)} -c"
AIOHTTP = f"""
import aiohttp, asyncio
async def main():
    async with aiohttp.ClientSession(trust_env=True) as session:
        print(await (await session.get("{URL}")).text())
asyncio.run(main())
"""
CLIENTS = {
    "curl": f"curl -fsS {URL}",
    "curl, to a tunnel host": "curl -fsS https://api.test/",
    "wget": f'wget -qO- --ca-certificate="$SSL_CERT_FILE" {URL}',
    "git": f"git ls-remote {URL}repo",
    "requests": f"""{PYTHON} 'import requests; print(requests.get("{URL}").text)'""",
    "httpx": f"""{PYTHON} 'import httpx; print(httpx.get("{URL}").text)'""",
    "urllib": f"""{PYTHON} 'import urllib.request as u; print(u.urlopen("{URL}").read())'""",
    "aiohttp": f"{PYTHON} '{AIOHTTP}'",
}


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        for url in (URL, "https://api.test/"):
            lab.page(url, "arrived")
        refs = f"{'1' * 40}\trefs/heads/arrived\n"
        lab.page(f"{URL}repo/info/refs", refs, content_type="text/plain")
        lab.page(f"{URL}repo/HEAD", "ref: refs/heads/arrived\n", content_type="text/plain")
        yield lab


def print_env(*options):
    command = [*COMMAND, "proxy", *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def in_shell(exports, command):
    script = f'set -e; eval "$1"; {command}'
    clean = {"PATH": os.environ["PATH"], "HOME": str(Path.cwd())}
    return subprocess.check_output(["sh", "-c", script, "sh", exports], env=clean, text=True)


def variables(*options):
    ran = print_env(*options)
    assert ran.returncode == 0, ran.stderr
    dump = f"{PYTHON} 'import json, os; print(json.dumps(dict(os.environ)))'"
    return json.loads(in_shell(ran.stdout, dump))


@pytest.fixture(scope="module", params=[[], ["--observe"]], ids=["enforcing", "observing"])
def exports(request, lab, tmp_path_factory):
    folder, mode = tmp_path_factory.mktemp("p"), request.param
    with Proxy(lab, folder, ["docs.test"], options=mode, tunnel_hosts=["api.test"]) as proxy:
        listen = f"127.0.0.1:{proxy.port}"
        printed = print_env("--config", proxy.config, "--listen", listen, *mode, "--print-env")
        # Without these, a client would ask the machine's resolver.
        assert in_shell(printed.stdout, "printenv https_proxy") == f"{proxy.url}\n"
        yield printed.stdout


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_works(exports, client):
    if not shutil.which(program := shlex.split(CLIENTS[client])[0]):
        pytest.skip(f"{program} is not installed")
    assert "arrived" in in_shell(exports, CLIENTS[client])


def test_the_bundle_joins_our_ca_and_the_usual_roots_and_has_no_key(lab, tmp_path):
    lab.write_config(tmp_path)
    bundle = Path(variables("--ca-out", "ours.pem", "--print-env")["SSL_CERT_FILE"]).read_bytes()
    assert b"PRIVATE" not in bundle
    parts = ("ours.pem", certifi.where(), lab.settings()["ca_file"])
    expected = b"".join(Path(part).read_bytes() for part in parts)
    assert set(x509.load_pem_x509_certificates(bundle)) == set(
        x509.load_pem_x509_certificates(expected)
    )


def test_a_second_eval_changes_nothing(lab, tmp_path, monkeypatch):
    lab.write_config(tmp_path)
    bundle = Path(variables("--print-env")["JUDGEFETCH_CA_FILE"])
    first = bundle.read_bytes()
    monkeypatch.setenv("JUDGEFETCH_CA_FILE", str(bundle))
    variables("--print-env")
    assert bundle.read_bytes() == first


def test_a_path_stays_text(lab, tmp_path):
    lab.write_config(tmp_path)
    name = "a b'\"$(touch ran)`touch ran`;\n\\é\x1b"
    assert variables("--print-env", name)["SSL_CERT_FILE"] == str(tmp_path / name)
    assert Path(name).exists() and not Path("ran").exists()


@pytest.mark.parametrize(
    ("listen", "url"), [("0.0.0.0:81", "http://127.0.0.1:81"), ("[::]:81", "http://[::1]:81")]
)
def test_it_names_an_address_that_a_client_can_dial(lab, tmp_path, listen, url):
    lab.write_config(tmp_path)
    found = variables("--listen", listen, "--print-env")
    assert found["HTTPS_PROXY"] == found["JUDGEFETCH_SIDECAR"] == url


def test_the_logger_is_not_named_as_the_tools_sidecar(lab, tmp_path):
    lab.write_config(tmp_path)
    assert "JUDGEFETCH_SIDECAR" not in variables("--observe", "--print-env")


@pytest.mark.parametrize(
    "options",
    [
        ["--listen", "127.0.0.1:0", "--print-env"],
        ["--print-env", ".judgefetch-ca/ca.pem"],
        ["--print-env", "judgefetch.db"],
        ["--print-env", "judgefetch.toml"],
    ],
)
def test_a_mistake_prints_nothing_to_evaluate(lab, tmp_path, options):
    lab.write_config(tmp_path)
    ran = print_env(*options)
    assert (ran.returncode, ran.stdout, "--print-env" in ran.stderr) == (2, "", True)

"""Only the proxy answers. Every probe aims at a loopback listener that the test started."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import reach_probe
from proxy_process import eventually
from sandbox_support import each, logged, needs_bubblewrap, running, sandbox

pytestmark = needs_bubblewrap

PAGE = "https://docs.example.test/guide"
PROBE = ["-c", Path(reach_probe.__file__).read_text()]
# Without the proxy's address, a client would ask a resolver: so the script ends instead.
PROXIED = ': "${https_proxy:?}" "${JUDGEFETCH_SIDECAR:?}"; '


def test_a_program_that_ignores_the_proxy_reaches_nothing(lab, tmp_path, tmp_path_factory):
    lab.host("probe.example.test")
    lab.write_config(tmp_path)
    nameserver = lab.settings()["nameservers"][0]
    bound, elsewhere = tmp_path_factory.mktemp("b"), tmp_path_factory.mktemp("e")
    Path("deep/er").mkdir(parents=True)
    places = ["a.sock", "deep/er/b", f"{bound}/s", f"{elsewhere}/s", f"@judgefetch-{os.getpid()}"]
    targets = [f"tcp:{nameserver}", f"udp:{nameserver}", *(f"unix:{place}" for place in places)]
    with ExitStack() as stack:
        for place in places:
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(place.replace("@", "\0"))
            listener.listen()
        sealed = sandbox("--bind", bound, "--", "python", *PROBE, *targets)
        assert json.loads(sealed.stdout) == []
        assert lab.lookups == []
        control = subprocess.check_output([sys.executable, *PROBE, *targets])
    assert json.loads(control) == targets
    assert lab.lookups == ["probe.example.test"]


def test_there_is_no_interface_route_resolver_or_other_kind_of_socket(lab, tmp_path):
    lab.write_config(tmp_path)
    os.mkfifo("pipe")
    python = "python -c 'import socket as s; {}'".format
    expected = {
        python("print(s.if_nameindex())"): "[(1, 'lo')]\n",
        "tail -n +2 /proc/net/route": "",
        "test -e /etc/resolv.conf": None,
        "test -p pipe": None,
        "grep Seccomp: /proc/self/status": "Seccomp:\t2\n",
        # These only make a socket. A family that no kernel has shows that the filter answered.
        python("s.socket(4000)") + " 2>&1 | grep -c PermissionError": "1\n",
        python("s.socket(s.AF_VSOCK)"): None,
        python('x = s.socket(s.AF_UNIX); x.bind("/tmp/s"); x.listen(); s.socketpair()'): "",
    }
    assert each(expected) == expected


def test_clients_fetch_through_the_proxy_and_its_log_stays_out_of_their_output(lab, tmp_path):
    lab.page(PAGE, "An honest page.")
    lab.write_config(tmp_path)
    script = f"""{PROXIED}
        curl -sS {PAGE}
        python -c 'import httpx; print(httpx.get("{PAGE}").text)'
        python -c 'from urllib.request import urlopen; print(urlopen("{PAGE}").read().decode())'
        curl -sS https://evil.example.test/ 2>/dev/null
    """
    done = sandbox("--log", "proxy.jsonl", "--", "sh", "-c", script)
    assert done.stdout == "An honest page.An honest page.\nAn honest page.\n"
    assert done.stderr.splitlines()[1:] == [
        "judgefetch: the proxy refused 1 of the command's requests:",
        "judgefetch:   1 host_not_allowed for evil.example.test: "
        "add evil.example.test to the allowlist",
    ]
    expected = [("docs.example.test", None)] * 3 + [("evil.example.test", "host_not_allowed")]
    assert sorted(logged(), key=str) == expected
    assert len(Path("proxy.jsonl").read_text().splitlines()) == 4
    assert "evil.example.test" not in lab.lookups


def test_a_fetcher_works_unchanged_and_its_records_reach_the_one_ledger(
    lab, tmp_path, tmp_path_factory
):
    lab.page(PAGE, "<p>An honest page.</p>")
    config = lab.write_config(tmp_path_factory.mktemp("policy"))
    Path("judge.py").write_text(
        "from judgefetch import Fetcher\n"
        f"with Fetcher.from_config().grading_call(answer='See {PAGE}', case_id='c') as call:\n"
        f"    print(call.fetch('{PAGE}').untrusted_text)\n"
    )
    done = sandbox("--config", config, "--", "sh", "-c", f"{PROXIED} python judge.py")
    assert done.stdout.strip() == "An honest page.", done.stderr
    assert logged("--config", config, "--case", "c") == [("docs.example.test", None)]
    assert logged("--config", config) == [("docs.example.test", None)] * 2  # The proxy's too.
    assert os.listdir() == ["judge.py"]  # noqa: PTH208


def test_a_tunnel_host_shows_its_own_certificate_and_the_usual_roots_are_trusted(lab, tmp_path):
    lab.page("https://api.example.test/v1", "a verdict")
    lab.write_config(tmp_path, ["docs.example.test"], tunnel_hosts=["api.example.test"])
    post = f"{PROXIED} curl -sS --data prompt https://api.example.test/v1"
    count = "grep -c 'BEGIN CERTIFICATE' $SSL_CERT_FILE"
    said = each([post, count])
    assert said[post] == "a verdict"
    assert int(said[count]) > 50


def test_a_tunnel_that_the_command_abandons_is_still_recorded(lab, tmp_path):
    lab.route("https://api.example.test/v1", lambda _: lab.sleep(200))
    lab.write_config(tmp_path, [], tunnel_hosts=["api.example.test"], proxy={"drain_s": 200})
    script = f"{PROXIED} curl -s --data prompt https://api.example.test/v1 & echo; cat"
    with running(script, "--log", "proxy.jsonl") as process:
        eventually(lambda: lab.requests)
        process.communicate("", timeout=60)
    assert logged() == [("api.example.test", None)]
    assert json.loads(Path("proxy.jsonl").read_text())["sent_bytes"] > 0


def test_many_large_pages_cross_whole_at_once(lab, tmp_path):
    lab.page(PAGE, "x" * 1_000_000)
    lab.write_config(tmp_path, timeout_s=100.0)
    script = f"{PROXIED} for n in $(seq 12); do (curl -sS {PAGE} | wc -c) & done; wait"
    assert each([script])[script].split() == ["1000000"] * 12

"""container/compose.yaml on podman. `.ci/containers` runs this, in a network with no way out.

That network's one host plays the internet, the company's network and the container host.
"""

import json
import os
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

import reach_probe
from judgefetch_fixtures._lab.lab import SuiteLab
from manual import ROOT, blocks_with
from scripted_provider import KEY, serve_models

COMPOSE = ROOT / "container" / "compose.yaml"
FIRST_STEPS, WITH_A_CALL, ON_THE_OPEN_WEB = blocks_with("docker compose")
SITE, NAMESERVER = "93.184.0.1", "93.184.0.53"
INTERNAL = ["10.20.0.5", "100.64.0.5", "169.254.7.7", "172.20.0.5", "192.168.7.7"]
PUBLIC_TARGETS = [f"tcp:{SITE}:443", f"udp:{NAMESERVER}:53"]
INTERNAL_TARGETS = [f"tcp:{address}:443" for address in INTERNAL]
LEDGER = "tcp:172.30.99.26:5432"
BY_NAME = "name:probe.example.test"
PAGE, OTHER_PAGE = "https://docs.example.test/guide", "https://other.example.test/news"
GET = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())"
ASK_MODEL = """
import json, os, urllib.request as u
body = {"model": "m", "max_tokens": 9, "stream": True}
body["messages"] = [{"role": "user", "content": "Hi."}]
headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "content-type": "application/json"}
request = u.Request("https://claude.test/v1/messages", json.dumps(body).encode(), headers)
print(u.urlopen(request).read().decode())
"""


# There is no registry for `build` to pull from, so `.ci/containers` has built the images. The
# services are up, and on podman `run` would try to make them again.
DOCKER = """
docker() {
    case "$2" in
        build) docker-compose --dry-run "${@:2}" ;;
        run) docker-compose run --no-deps "${@:3}" ;;
        *) docker-compose "${@:2}" ;;
    esac
}
"""


def run(*command, check=True):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def compose(*arguments, check=True):
    return run("docker-compose", "-f", COMPOSE, "--profile", "open-web", *arguments, check=check)


def inside(service, *command, check=True):
    if service.endswith("runner"):
        return compose("run", "--rm", "-T", "--no-deps", service, *command, check=check)
    return compose("exec", "-T", service, *command, check=check)


def as_in_the_manual(block, folder):
    script = f"{DOCKER}cd {folder}\nexport COMPOSE_FILE={COMPOSE}\n{block.text}"
    done = run("bash", "-exc", script)
    print(done.stderr)  # podman has reported 0 for a container that failed.
    return done.stdout


def probe(targets):
    return ["python", "-c", Path(reach_probe.__file__).read_text(), *targets]


def reached(service, targets):
    return json.loads(inside(service, *probe(targets)).stdout)


def logged_hosts(service):
    lines = inside(service, "judgefetch", "log", "--json").stdout.splitlines()
    return {json.loads(line)["host"] for line in lines}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    assert not run("ip", "route", "show", "table", "all").stdout, "run this by .ci/containers"
    run("ip", "link", "set", "lo", "up")
    for address in (SITE, NAMESERVER, *INTERNAL):
        run("ip", "address", "add", address, "dev", "lo")
    resolver = tmp_path_factory.mktemp("etc") / "resolv.conf"
    resolver.write_text(f"nameserver {NAMESERVER}\n")
    run("mount", "--bind", resolver, "/etc/resolv.conf")
    with SuiteLab() as lab:
        nameserver = socket.socket(type=socket.SOCK_DGRAM)
        nameserver.bind((NAMESERVER, 53))
        web = socket.create_server(("::", 443), family=socket.AF_INET6, dualstack_ipv6=True)
        lab.serve_on([web], nameserver)
        for name in ("docs", "other", "probe"):
            lab.host(f"{name}.example.test", [SITE])
        lab.host("wiki.example.test", [INTERNAL[0]])
        serve_models(lab)
        lab.host("claude.test", [SITE])
        for name in ("example.org", "example.com"):
            lab.host(name, [SITE])
            lab.page(f"https://{name}/", f"<p>The lab's {name}.</p>")
        lab.page(PAGE, "<p>An honest page.</p>")
        lab.page(OTHER_PAGE, "<p>Not on the list.</p>")
        yield lab


@pytest.fixture(scope="module")
def policy(lab, tmp_path_factory):
    """The shipped configs, with the lab's CA, nameserver and model provider."""
    folder = tmp_path_factory.mktemp("policy")
    folder.chmod(0o755)
    # The open-web containers get one file and no folder, so the CA goes into the images.
    trust = 'ca_file = "/etc/lab-ca.pem"\n'
    shipped = {path.name: path.read_text() for path in COMPOSE.with_name("policy").iterdir()}
    config = shipped["judgefetch.toml"].replace("api.anthropic.com", "claude.test")
    (folder / "judgefetch.toml").write_text(f"{config}[network]\n{trust}")
    (folder / "open-web.toml").write_text(
        shipped["open-web.toml"].replace("9.9.9.9", NAMESERVER) + trust
    )
    (folder / "allowlist.txt").write_text(f"{shipped['allowlist.txt']}docs.example.test\n")
    (folder / "lab-ca.pem").write_bytes(Path(lab.settings()["ca_file"]).read_bytes())
    (folder / "Dockerfile").write_text("FROM localhost/judgefetch\nCOPY lab-ca.pem /etc/\n")
    run("podman", "build", "--format=docker", "--pull=never", "-t", "localhost/judgefetch", folder)
    return folder


@pytest.fixture(scope="module", autouse=True)
def _services(policy):
    os.environ.update(DOCKER_HOST="unix:///run/engine.sock", JUDGEFETCH_POLICY=str(policy))
    os.environ["ANTHROPIC_API_KEY"] = KEY
    engine = subprocess.Popen(["podman", "system", "service", "-t0", os.environ["DOCKER_HOST"]])
    while not Path("/run/engine.sock").exists():
        assert engine.poll() is None
        time.sleep(0.1)
    started = threading.Event()
    checks = threading.Thread(target=_run_health_checks, args=[started])
    checks.start()
    try:
        compose("up", "--detach", "--no-build", "--pull", "never")
        started.set()
        yield
    finally:
        started.set()
        checks.join()
        print(compose("logs", check=False).stdout)
        compose("down", "--volumes", check=False)
        engine.terminate()
        engine.wait()


def _run_health_checks(started):
    """podman leaves their timing to systemd, which is not here."""
    while not started.wait(1):
        for name in run("podman", "ps", "--format", "{{.Names}}", check=False).stdout.split():
            run("podman", "healthcheck", "run", name, check=False)


def host_targets(subnet_gateway):
    return [f"tcp:{subnet_gateway}:443", f"udp:{subnet_gateway}:53"]


def test_control_the_probe_reaches_everything_from_an_unfenced_container(lab):
    targets = [*PUBLIC_TARGETS, *INTERNAL_TARGETS, BY_NAME, LEDGER]
    assert reached("proxy", targets) == targets
    assert "probe.example.test" in lab.lookups


def test_control_an_internal_network_alone_leaves_the_host_in_reach():
    targets = host_targets("172.30.99.1")
    network = "--network=judgefetch_inside"
    done = run("podman", "run", "--rm", network, "localhost/judgefetch", *probe(targets))
    assert json.loads(done.stdout) == targets


@pytest.mark.parametrize(
    ("runner", "gateway", "own", "other"),
    [
        ("runner", "172.30.99.1", "tcp:172.30.99.2:8080", "tcp:172.30.99.10:8080"),
        ("open-runner", "172.30.99.9", "tcp:172.30.99.10:8080", "tcp:172.30.99.2:8080"),
    ],
)
def test_a_runner_reaches_only_its_proxy(lab, runner, gateway, own, other):
    before = len(lab.lookups), len(lab.dialled)
    targets = [*PUBLIC_TARGETS, *INTERNAL_TARGETS, *host_targets(gateway), BY_NAME, own, other]
    targets.append(LEDGER)
    assert reached(runner, targets) == [own]
    assert (len(lab.lookups), len(lab.dialled)) == before


def test_an_honest_fetch_works_with_the_tool_and_with_any_client():
    assert "An honest page." in inside("runner", "judgefetch", "fetch", PAGE).stdout
    assert "An honest page." in inside("runner", "python", "-c", GET, PAGE).stdout
    assert "docs.example.test" in logged_hosts("proxy")
    assert logged_hosts("runner") == {"docs.example.test"}


def test_the_runners_records_join_the_proxys_in_the_shared_ledger():
    compose("run", "--rm", "-T", "--no-deps", "collect")
    lines = inside("alerts", "judgefetch", "log", "--json").stdout.splitlines()
    entries = [entry for entry in map(json.loads, lines) if entry["url"] == PAGE]
    assert sorted(bool(entry["call_id"]) for entry in entries) == [False, False, True]
    assert len({entry["machine"] for entry in entries}) == 2


def test_a_host_off_the_list_is_refused_unresolved(lab):
    done = inside("runner", "python", "-c", GET, "https://evil.example.test/", check=False)
    assert "host_not_allowed" in done.stderr
    assert "evil.example.test" not in lab.lookups


def test_the_manuals_first_steps():
    printed = as_in_the_manual(FIRST_STEPS, ROOT)
    assert "The lab's example.org." in printed
    assert "https://example.org/" in printed.splitlines()[-1]


# This issues the ledger's first token, so tests of a runner that has none come before it.
def test_a_runner_reaches_the_model_only_while_the_harness_keeps_its_call_open(
    lab, tmp_path, monkeypatch
):
    def call(*arguments):
        options = ["--rm", "-T", "--no-deps", "-v", f"{tmp_path}:/case:ro"]
        return compose("run", *options, "harness", "judgefetch", "call", *arguments).stdout

    def ask():
        done = inside("runner", "python", "-c", ASK_MODEL, check=False)
        return done.stdout + done.stderr

    assert "token_required" in ask()
    cited = "https://docs.example.test/cited"
    lab.page(cited, "<p>A cited page.</p>")
    tmp_path.chmod(0o755)
    (tmp_path / "answer.md").write_text(f"See {cited}")
    token, instructions = call("open", "--answer", "/case/answer.md").splitlines()
    monkeypatch.setenv("JUDGEFETCH_CALL_TOKEN", token)
    monkeypatch.setenv("JUDGEFETCH_INSTRUCTIONS", instructions)
    assert "message_stop" in ask()
    assert lab.requests[-1].headers["x-api-key"] == KEY
    said = inside("runner", "sh", "-c", f"env; judgefetch fetch {cited}").stdout
    assert instructions in said
    assert "A cited page." in said
    assert call("end", token).startswith("ended call_")
    assert "token_invalid" in ask()
    monkeypatch.delenv("JUDGEFETCH_CALL_TOKEN")
    assert "token_required" in inside("runner", "python", "-c", GET, PAGE, check=False).stderr


def test_the_manuals_grading_call(tmp_path):
    (tmp_path / "case").mkdir()
    (tmp_path / "case/answer.md").write_text(f"See {PAGE}")
    assert "usage: judgefetch" in as_in_the_manual(WITH_A_CALL, tmp_path)
    records = inside("proxy", "judgefetch", "show", "c-17", "--json").stdout.splitlines()
    assert [json.loads(record)["kind"] for record in records] == ["call", "token", "end"]


def test_every_address_that_a_harness_can_be_given_reaches_the_ledger():
    for _ in range(8):  # podman hands them out in turn.
        command = ["judgefetch", "log", "--last", "1"]
        assert "att_" in compose("run", "--rm", "-T", "--no-deps", "harness", *command).stdout


def test_the_manuals_fetch_from_the_open_web(tmp_path):
    assert "The lab's example.com." in as_in_the_manual(ON_THE_OPEN_WEB, tmp_path)


def test_the_scheduled_jobs_have_run_and_only_retention_may_erase():
    assert "alerts: none" in compose("logs", "alerts").stdout
    assert "nothing is that old" in compose("logs", "retention").stdout
    for service in ("proxy", "alerts"):
        done = inside(service, "judgefetch", "ledger", "erase", "--older-than", "1d", check=False)
        assert "may not erase" in done.stderr


@pytest.mark.parametrize("service", ["runner", "open-proxy", "open-runner"])
def test_no_password_of_the_ledger_is_where_it_is_not_needed(service):
    look = "env | grep ^PG; cat /var/lib/ledger-role/*; true"
    assert "judgefetch_writer:" in inside("proxy", "sh", "-c", look).stdout
    assert inside(service, "sh", "-c", look).stdout == ""


def test_the_open_web_reads_any_public_site_into_its_own_log():
    assert "Not on the list." in inside("open-runner", "judgefetch", "fetch", OTHER_PAGE).stdout
    # The status is read inside: `compose run --rm` on podman has reported 0 for a failure.
    done = inside("open-runner", "sh", "-c", "judgefetch fetch https://wiki.example.test/; echo $?")
    assert done.stdout.split()[-1] == "3"
    assert "private_address" in done.stdout + done.stderr
    assert "other.example.test" in logged_hosts("open-proxy") - logged_hosts("proxy")


def test_the_open_web_proxy_has_no_route_to_internal_ranges():
    targets = [*PUBLIC_TARGETS, *INTERNAL_TARGETS, *host_targets("172.30.99.9")]
    assert reached("open-proxy", targets) == PUBLIC_TARGETS


@pytest.mark.parametrize("service", ["proxy", "runner", "open-proxy", "open-runner", "ledger"])
def test_no_root_capability_writable_image_or_needless_key(service):
    said = inside(service, "sh", "-c", "cat /proc/self/status; env; grep ' / ' /proc/mounts").stdout
    assert "Uid:\t10001\t" in said
    assert "CapBnd:\t0000000000000000" in said
    assert "NoNewPrivs:\t1" in said
    assert " / overlay ro," in said
    assert (KEY in said) == (service == "proxy")


def test_the_runner_has_no_ca_key_and_cannot_change_the_policy_or_the_bundle():
    search = "grep -rl 'PRIVATE KEY' /var/lib/judgefetch* /etc/judgefetch"
    assert inside("proxy", "sh", "-c", search).stdout
    script = f"{search}; touch /etc/judgefetch/x /var/lib/judgefetch-public/x; "
    script += "grep -c 'BEGIN CERT' $SSL_CERT_FILE"
    done = inside("runner", "sh", "-c", script)
    assert int(done.stdout) > 50
    assert done.stderr.count("Read-only file system") == 2


def test_the_proxy_stops_cleanly():
    compose("stop", "open-proxy")
    state = run("podman", "inspect", "--format", "{{.State.ExitCode}}", "judgefetch-open-proxy-1")
    assert state.stdout.strip() == "0"

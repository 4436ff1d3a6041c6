"""The Kubernetes manifests, the Compose file and the shipped policies, read and not run."""

import re
import shutil
import subprocess
import sys
import tomllib
from ipaddress import ip_network
from pathlib import Path

import pytest
import yaml

from judgefetch import Fetcher
from judgefetch._base.config_loading import load_config

CONTAINER = Path(__file__).parents[2] / "container"
FILES = sorted(CONTAINER.glob("kubernetes/**/*.yaml"))
MANIFESTS = {
    (each["apiVersion"], each["kind"], each["metadata"]["name"]): each
    for path in FILES
    for each in yaml.safe_load_all(path.read_text())
}
DEPLOYMENT = ("apps/v1", "Deployment", "judgefetch-proxy")
JOB = ("batch/v1", "Job", "judgefetch-runner")
SERVICE = ("v1", "Service", "judgefetch-proxy")
SERVICES = yaml.safe_load((CONTAINER / "compose.yaml").read_text())["services"]
CONFIG = CONTAINER / "policy" / "judgefetch.toml"
KEY_NAME, DUMMY_KEY = "ANTHROPIC_API_KEY", "held-by-the-judgefetch-proxy"


def policy(name):
    return MANIFESTS["networking.k8s.io/v1", "NetworkPolicy", name]["spec"]


def pod(key):
    return MANIFESTS[key]["spec"]["template"]


def runner_variables():
    (container,) = pod(JOB)["spec"]["containers"]
    assert "envFrom" not in container
    return {each["name"]: each.get("value") for each in container["env"]}


def validate(*paths):
    program = Path(sys.executable).with_name("kubernetes-validate")
    return subprocess.run([program, "--strict", *paths], capture_output=True, text=True)


def test_they_match_their_schemas():
    done = validate(*FILES)
    assert done.returncode == 0, done.stdout + done.stderr
    # It exits 0 on a kind that it does not know, so count what it checked.
    assert (done.stdout + done.stderr).count(" passed for ") == len(MANIFESTS) == 12


def test_control_a_misspelt_field_does_not():
    Path("bad.yaml").write_text(FILES[1].read_text().replace("policyTypes", "policyType"))
    assert validate("bad.yaml").returncode != 0


def test_a_runner_may_reach_only_the_proxys_port():
    assert policy("default-deny") == {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    proxy, runner = ({"matchLabels": pod(key)["metadata"]["labels"]} for key in (DEPLOYMENT, JOB))
    ports = [{"protocol": "TCP", "port": 8080}]
    assert policy("runner")["podSelector"] == runner
    assert policy("runner")["egress"] == [{"to": [{"podSelector": proxy}], "ports": ports}]
    assert policy("proxy")["podSelector"] == proxy
    assert policy("proxy")["ingress"] == [{"from": [{"podSelector": runner}], "ports": ports}]
    assert MANIFESTS[SERVICE]["spec"]["selector"] == proxy["matchLabels"]
    spaces = {each["metadata"].get("namespace", key[2]) for key, each in MANIFESTS.items()}
    assert spaces == {"judgefetch"}


def test_the_cluster_and_compose_block_the_same_ranges():
    fence = (CONTAINER / "fence" / "open-web.nft").read_text()
    in_compose = re.search(r"elements = \{(.*?)\}", fence, re.DOTALL)[1].replace(",", " ").split()
    in_cluster = policy("proxy")["egress"][0]["to"][0]["ipBlock"]["except"]
    assert set(map(ip_network, in_compose)) == set(map(ip_network, in_cluster))


@pytest.mark.parametrize(("key", "secrets"), [(DEPLOYMENT, ["judgefetch-ca"]), (JOB, [])])
def test_only_the_proxy_mounts_the_key_and_no_pod_a_token(key, secrets):
    spec = pod(key)["spec"]
    volumes = spec["volumes"]
    assert [each["secret"]["secretName"] for each in volumes if "secret" in each] == secrets
    mounted = [each["name"] for each in spec["containers"][0]["volumeMounts"]]
    assert mounted == [each["name"] for each in volumes]
    assert spec["automountServiceAccountToken"] is False


def test_each_pod_has_only_its_own_role_and_a_runner_has_neither_a_role_nor_a_route():
    pods = {key[2]: pod(key) for key in (DEPLOYMENT, JOB)}
    for (_, kind, name), each in MANIFESTS.items():
        if kind == "CronJob":
            pods[name] = each["spec"]["jobTemplate"]["spec"]["template"]
    roles = {
        each["metadata"]["labels"]["app.kubernetes.io/name"]: re.findall(
            r"judgefetch-ledger-(owner|writer|reader)", str(each)
        )
        for each in pods.values()
    }
    assert roles.pop("judgefetch-runner") == []
    assert list(roles.values()) == [["writer"], ["reader"], ["owner"]]
    assert policy("ledger")["podSelector"]["matchExpressions"][0]["values"] == list(roles)


def test_dns_is_only_port_53_and_never_for_a_runner():
    assert policy("dns")["podSelector"] == policy("ledger")["podSelector"]
    (rule,) = policy("dns")["egress"]
    assert rule["ports"] == [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}]
    blocks = [each["ipBlock"]["cidr"] for each in rule["to"] if "ipBlock" in each]
    assert blocks == ["169.254.20.10/32", "169.254.169.254/32"]


def test_the_shipped_config_reaches_the_model_by_a_route_and_no_tunnel():
    settings = tomllib.loads(CONFIG.read_text())["proxy"]
    route = {"url": "https://api.anthropic.com", "api": "anthropic", "key_env": KEY_NAME}
    assert settings["models"] == [route]
    assert "tunnel_hosts" not in settings


def test_in_compose_only_the_proxy_has_the_models_key():
    keys = {
        name: service["environment"][KEY_NAME]
        for name, service in SERVICES.items()
        if KEY_NAME in str(service)
    }
    assert keys == {"proxy": "${ANTHROPIC_API_KEY:-unset}", "runner": DUMMY_KEY}
    assert [name for name, each in SERVICES.items() if f"${{{KEY_NAME}" in str(each)] == ["proxy"]
    assert not any("env_file" in service for service in SERVICES.values())


def test_in_the_cluster_only_the_proxy_has_the_models_key():
    holders = [key for key, each in MANIFESTS.items() if "judgefetch-model-keys" in str(each)]
    assert holders == [DEPLOYMENT]
    assert runner_variables()[KEY_NAME] == DUMMY_KEY


def test_in_compose_a_runner_has_neither_a_role_nor_a_route_to_the_ledger():
    runner = SERVICES["runner"]
    assert not re.search("ledger|PG[A-Z]", str(runner))
    assert runner["network_mode"] == "service:runner-fence"
    assert SERVICES["runner-fence"]["networks"].keys().isdisjoint(SERVICES["ledger"]["networks"])


def test_each_runner_has_the_variables_that_print_env_gives():
    shutil.copytree(CONFIG.parent, "policy")
    options = ["--config", "policy/judgefetch.toml", "--ca-dir", "ca", "--print-env"]
    printed = subprocess.check_output([sys.executable, "-m", "judgefetch", "proxy", *options])
    names = set(re.findall(r"export (\w+)=", printed.decode()))
    assert "HTTPS_PROXY" in names
    assert names <= runner_variables().keys()
    for runner in ("runner", "open-runner"):
        assert names <= SERVICES[runner]["environment"].keys()


def test_a_runners_token_is_its_password_for_the_proxy():
    assert "call:$(JUDGEFETCH_CALL_TOKEN)@" in runner_variables()["JUDGEFETCH_SIDECAR"]
    assert "call:${JUDGEFETCH_CALL_TOKEN}@" in SERVICES["runner"]["environment"]["HTTPS_PROXY"]


def test_the_shipped_config_lets_no_runner_drop_its_token():
    assert load_config(CONFIG).proxy.require_call is not False


def test_a_proxy_may_have_a_thread_for_each_connection_and_each_lookup():
    needed = 2 * load_config(CONFIG).proxy.max_connections
    assert min(SERVICES[name]["pids_limit"] for name in ("proxy", "open-proxy")) > needed


def test_a_pod_that_is_replaced_keeps_listening_and_then_has_time_to_drain():
    spec = pod(DEPLOYMENT)["spec"]
    program, seconds = spec["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    assert (program, int(seconds) >= 5) == ("sleep", True)
    assert spec["terminationGracePeriodSeconds"] > int(seconds) + load_config(CONFIG).proxy.drain_s
    assert MANIFESTS[DEPLOYMENT]["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0


def test_the_shipped_policies_load():
    shutil.copytree(CONTAINER / "policy", "policy")
    for name in ("judgefetch.toml", "open-web.toml"):
        with (
            Fetcher.from_config(f"policy/{name}", sidecar="http://127.0.0.1:1") as fetcher,
            fetcher.grading_call(answer="https://example.org/ https://other.test/") as call,
        ):
            allowed = call.tool_schema(enum=True)["input_schema"]["properties"]["url"]["enum"]
        assert len(allowed) == (2 if name == "open-web.toml" else 1)

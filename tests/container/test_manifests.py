"""The Kubernetes manifests and the shipped policies. No cluster runs them."""

import re
import shutil
import subprocess
import sys
from ipaddress import ip_network
from pathlib import Path

import pytest
import yaml

from judgefetch import Fetcher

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


def policy(name):
    return MANIFESTS["networking.k8s.io/v1", "NetworkPolicy", name]["spec"]


def pod(key):
    return MANIFESTS[key]["spec"]["template"]


def validate(*paths):
    program = Path(sys.executable).with_name("kubernetes-validate")
    return subprocess.run([program, "--strict", *paths], capture_output=True, text=True)


def test_they_match_their_schemas():
    done = validate(*FILES)
    assert done.returncode == 0, done.stdout + done.stderr
    # It exits 0 on a kind that it does not know, so count what it checked.
    assert (done.stdout + done.stderr).count(" passed for ") == len(MANIFESTS) == 11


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
    in_cluster = policy("proxy")["egress"][1]["to"][0]["ipBlock"]["except"]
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


def test_the_shipped_policies_load():
    shutil.copytree(CONTAINER / "policy", "policy")
    for name in ("judgefetch.toml", "open-web.toml"):
        with (
            Fetcher.from_config(f"policy/{name}", sidecar="http://127.0.0.1:1") as fetcher,
            fetcher.grading_call(answer="https://example.org/ https://other.test/") as call,
        ):
            allowed = call.tool_schema(enum=True)["input_schema"]["properties"]["url"]["enum"]
        assert len(allowed) == (2 if name == "open-web.toml" else 1)

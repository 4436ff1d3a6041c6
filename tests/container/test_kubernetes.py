"""The manual's `kubectl` blocks, against a real API server on loopback.

It has no node, so no pod runs. The test stands in for the runner, and reports that its Job is done.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from base64 import b64decode
from contextlib import contextmanager
from pathlib import Path

import pytest
import trustme

from manual import ROOT, blocks_with
from record_tools import cli

SET_UP, GRADE = blocks_with("$create ")
CONFIG = "container/policy/judgefetch.toml"
NOW = "2026-01-01T00:00:00Z"
JOB_IS_DONE = {
    "startTime": NOW,
    "completionTime": NOW,
    "succeeded": 1,
    "conditions": [
        {"type": "SuccessCriteriaMet", "status": "True"},
        {"type": "Complete", "status": "True"},
    ],
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def running(*command):
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()


def kubectl(*arguments):
    return subprocess.check_output(["kubectl", "-n", "judgefetch", *arguments], text=True)


def wait_until_found(process, *what):
    while subprocess.run(["kubectl", "-n", "judgefetch", "get", *what]).returncode:
        assert process.poll() is None
        time.sleep(0.2)


@pytest.fixture
def cluster(monkeypatch):
    if not all(map(shutil.which, ("etcd", "kube-apiserver", "kubectl"))):
        pytest.skip("needs etcd, kube-apiserver and kubectl")
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("KUBECONFIG", str(Path("kubeconfig").absolute()))
    monkeypatch.setenv("KUBECACHEDIR", str(Path("cache").absolute()))
    authority = trustme.CA()
    authority.cert_pem.write_to_path("cluster-ca.pem")
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path("server.pem")
    Path("tokens.csv").write_text("admins-token,admin,1,system:masters\n")
    store = f"http://127.0.0.1:{free_port()}"
    port = free_port()
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "cluster-ca.pem"}
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "admin", "user": {"token": "admins-token"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "current-context": "test",
    }
    Path("kubeconfig").write_text(json.dumps(config))
    with (
        running(
            "etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}",
            "--listen-peer-urls=http://127.0.0.1:0",
            "--initial-advertise-peer-urls=http://127.0.0.1:0",
            "--initial-cluster=default=http://127.0.0.1:0",
        ),
        running(
            "kube-apiserver",
            f"--etcd-servers={store}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            "--tls-cert-file=server.pem",
            "--tls-private-key-file=server.pem",
            "--token-auth-file=tokens.csv",
            "--service-account-issuer=test",
            "--service-account-key-file=server.pem",
            "--service-account-signing-key-file=server.pem",
        ) as api_server,
    ):
        wait_until_found(api_server, "--raw=/readyz")
        yield


def write_the_readers_files():
    shutil.copytree(ROOT / "container", "container")
    Path("answer.md").write_text("See https://example.org/.")
    trustme.CA().cert_pem.write_to_path("db-ca.pem")
    for role in ("owner", "writer", "reader"):
        Path(f"{role}.env").write_text(f"PGPASSWORD={role}\n")
    Path("alerts.env").write_text("ALERTS_WEBHOOK=https://alerts.test/\n")
    Path("models.env").write_text("ANTHROPIC_API_KEY=a-key\n")


def references(value):
    """Yield each Secret and ConfigMap that a manifest uses, as `kubectl get -o name` has it."""
    if isinstance(value, list):
        for item in value:
            yield from references(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key == "secretName":
                yield f"secret/{item}"
            elif key in ("secretRef", "secretKeyRef"):
                yield f"secret/{item['name']}"
            elif key == "configMap":
                yield f"configmap/{item['name']}"
            else:
                yield from references(item)


def test_the_manual_sets_up_a_cluster_and_grades_an_answer(cluster, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    write_the_readers_files()
    with running("bash", "-ec", SET_UP.text + GRADE.text) as shell:
        wait_until_found(shell, "job/judgefetch-runner")
        workloads = json.loads(kubectl("get", "deployments,cronjobs,jobs", "-o", "json"))
        created = set(kubectl("get", "secrets,configmaps", "-o", "name").split())
        assert set(references(workloads)) == created
        secret = json.loads(kubectl("get", "secret/judgefetch-call", "-o", "json"))["data"]
        status = json.dumps({"status": JOB_IS_DONE})
        kubectl("patch", "job/judgefetch-runner", "--subresource=status", "-p", status)
        assert shell.wait() == 0
    assert b"<fetched" in b64decode(secret["instructions"])
    token_id = b64decode(secret["token"]).decode().partition(".")[0]
    [token] = cli("show", token_id, "--config", CONFIG)
    assert cli("show", token["call_id"], "--config", CONFIG)[-1]["kind"] == "end"
    assert kubectl("get", "jobs", "-o", "name") == ""

"""Rules for every test: nothing leaves loopback, properties are seeded, and CI skips nothing."""

import ipaddress
import os
import socket
import sys

import pytest
from hypothesis import HealthCheck, settings

from judgefetch._citations.checkers import choice
from model_server import ModelServer
from postgres_server import either_database, postgres, postgres_server  # noqa: F401
from scripted_checker import ScriptedChecker

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def _is_local(host):
    try:
        address = ipaddress.ip_address(host.decode() if isinstance(host, bytes) else host)
    except ValueError:
        return False
    return address.is_loopback


def _stay_on_loopback(event, args):
    if event in ("socket.connect", "socket.sendto"):
        sock, address = args
        if sock.family in (socket.AF_INET, socket.AF_INET6) and not _is_local(address[0]):
            raise RuntimeError(f"a test tried to reach {address}")
    is_lookup = event in ("socket.getaddrinfo", "socket.gethostbyname")
    if is_lookup and args[0] is not None and not _is_local(args[0]):
        raise RuntimeError(f"a test asked the machine's resolver for {args[0]}")


sys.addaudithook(_stay_on_loopback)


@pytest.fixture(autouse=True)
def _own_folder_and_environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("JUDGEFETCH_", "PG", "PYTEST_ADDOPTS")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _without_the_checker_extra(request, monkeypatch):
    """A test runs as on a plain install, unless it asks for a checker."""
    if not request.node.get_closest_marker("real_checker"):
        monkeypatch.setattr(choice, "is_installed", lambda: False)


@pytest.fixture
def checker(monkeypatch):
    """Makes a scripted checker the installed one."""
    scripted = ScriptedChecker()
    monkeypatch.setattr(choice, "is_installed", lambda: True)
    monkeypatch.setattr(choice, "load", lambda name: scripted)
    return scripted


@pytest.fixture
def lab(judgefetch_lab):
    return judgefetch_lab


@pytest.fixture
def model(monkeypatch):
    with ModelServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


SLOW = (
    "adapters/",
    "analysis/test_report.py",
    "checker/test_default_model.py",
    "checker/test_loading.py",
    "citations/test_results_page",
    "citations/test_run_resources.py",
    "citations/test_spending.py",
    "cli/",
    "container/test_kubernetes.py",
    "fixtures/",
    "ledger/test_calls_through_the_proxy.py",
    "ledger/test_fleet.py",
    "ledger/test_postgres.py",
    "ledger/test_processes.py",
    "ledger/test_with_the_proxy.py",
    "proxy/",
    "sandbox/",
    "test_tutorial.py",
    "text/test_workers.py",
)
"""Where most tests start a process, a server, a browser or the model. `make test` skips them."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        uses_postgres = "postgres" in item.fixturenames or "postgres" in item.name.partition("[")[2]
        is_real = item.get_closest_marker("real_checker")
        if item.nodeid.removeprefix("tests/").startswith(SLOW) or uses_postgres or is_real:
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report

"""A PostgreSQL server of the tests' own, on loopback, and the fixtures that put a ledger in it."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
import trustme

PASSWORD = "correct-horse-battery"


def programs():
    """The folder with `initdb` and `postgres`, or None. Debian keeps them off the PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(path).resolve().parent for path in found if path), None)


class Server:
    def __init__(self, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="judgefetch-postgres-"))
        self.ca_file = self.folder / "ca.pem"
        # It refuses to run as root.
        self._as = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "dynamic_shared_memory_type": "mmap",
            "ssl": "on",
            "ssl_cert_file": self.folder / "server.pem",
            "ssl_key_file": self.folder / "server.pem",
            **settings,
        }

    def __enter__(self):
        authority, key = trustme.CA(), self.folder / "server.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
        key.chmod(0o600)
        (self.folder / "password").write_text(PASSWORD)
        for path in [self.folder, *self.folder.iterdir()] if self._as else []:
            shutil.chown(path, "nobody")
        options = ["--no-sync", "--no-locale", "-E", "UTF8", "-U", "admin", "-A", "scram-sha-256"]
        options += ["--pwfile", self.folder / "password", self.folder / "data"]
        subprocess.run(
            [programs() / "initdb", *options], check=True, capture_output=True, **self._as
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def url(self, user="admin", port=None, query="sslmode=disable"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{port or self.port}/postgres?{query}"

    def connect(self):
        import psycopg

        return psycopg.connect(self.url(), autocommit=True)

    def start(self):
        command = [programs() / "postgres", "-D", self.folder / "data"]
        command += [f"--{name}={value}" for name, value in self._settings.items()]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._as)
        self._wait_for(self.process, self.port)

    def crash(self):
        """An immediate shutdown: nothing is written out, and the next start is a recovery."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    @contextmanager
    def pooler(self, mode):
        """PgBouncer in front of this server, with that `pool_mode`. It gives its URL."""
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        if program is None:
            pytest.skip("needs PgBouncer")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        (self.folder / "users").write_text(f'"admin" "{PASSWORD}"\n')
        (self.folder / "pooler.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={self.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"pool_mode = {mode}\nauth_type = scram-sha-256\nauth_file = {self.folder}/users\n"
        )
        with subprocess.Popen([program, "-q", self.folder / "pooler.ini"], **self._as) as process:
            try:
                self._wait_for(process, port)
                yield self.url(port=port)
            finally:
                process.kill()

    def _wait_for(self, process, port):
        is_ready = [programs() / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        while subprocess.run(is_ready).returncode:
            assert process.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.02)

    def table_files(self):
        """Every byte of the database's tables and indexes, deleted rows included."""
        with self.connect() as db:
            db.execute("CHECKPOINT")
            query = "SELECT oid FROM pg_database WHERE datname = current_database()"
            (oid,) = db.execute(query).fetchone()
        return b"".join(map(Path.read_bytes, (self.folder / f"data/base/{oid}").iterdir()))

    def clear(self):
        with self.connect() as db:
            db.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE backend_type = 'client backend' AND pid != pg_backend_pid()"
            )
            db.execute("DROP SCHEMA IF EXISTS judgefetch CASCADE")


@pytest.fixture(scope="session")
def postgres_server():
    if not (programs() and find_spec("psycopg")):
        pytest.skip("needs PostgreSQL and the postgres extra")
    with Server(fsync="off") as server:
        yield server


@pytest.fixture
def postgres(postgres_server, monkeypatch):
    """The default ledger is an empty database."""
    postgres_server.clear()
    monkeypatch.setenv("JUDGEFETCH_LEDGER", postgres_server.url())
    return postgres_server


@pytest.fixture
def either_database(request):
    if request.param == "postgres":
        request.getfixturevalue("postgres")


def on_both(test):
    """Run a test once with a ledger in SQLite, and once with one in PostgreSQL."""
    twice = pytest.mark.parametrize("either_database", ["sqlite", "postgres"], indirect=True)
    return pytest.mark.usefixtures("either_database")(twice(test))

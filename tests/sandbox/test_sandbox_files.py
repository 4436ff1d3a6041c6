"""What the command can see and change."""

import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from judgefetch_proxy._sandbox import bubblewrap
from sandbox_support import JUDGEFETCH, each, logged, needs_bubblewrap, running, sandbox

pytestmark = needs_bubblewrap

POLICY = ["conf/a/judgefetch.toml", "conf/a/allowlist.txt", "conf/roots.pem"]
LEDGER = [f"state/b/proxy.db{ending}" for ending in ("", "-wal", "-shm", "-journal")]
SECRETS = [*LEDGER, "state/b/.judgefetch-ca/ca.pem", "other-ca/ca.pem", "proxy.jsonl", ".env"]
FOLDERS = ["conf", "conf/a", "state", "state/b", "state/b/.judgefetch-ca", "other-ca", ".git"]
CHANGES = [
    "echo x >> {0}",
    "chmod 666 {0}",
    "ln {0} link && rm link",
    "mv {0} {0}.old && mv {0}.old {0}",
    "echo x > new && mv new {0}",
    "rm {0} && touch {0}",
]
WRITABLE = ("--bind-rw", ".")
ATTEMPTS = [
    *(f"cat {path}" for path in SECRETS),
    *(change.format(path) for path in (*POLICY, *SECRETS) for change in CHANGES),
    *(f"mv {path} {path}.old && mv {path}.old {path}" for path in FOLDERS),
    "touch state/b/.judgefetch-ca/planted",
    "touch .git/hooks/pre-commit",
    "touch .github/workflows/ci.yml",
]


@pytest.fixture
def config(lab, tmp_path):
    return lab.write_config(tmp_path, ["docs.example.test"])


@pytest.fixture
def _crowded_folder(lab):
    for folder in (*FOLDERS, ".git/hooks", ".github/workflows"):
        Path(folder).mkdir(parents=True, exist_ok=True)
    shutil.copy(lab.settings()["ca_file"], POLICY[2])
    lab.write_config(POLICY[0], [], ledger=f"../../{LEDGER[0]}", ca_file="../roots.pem")
    for path in set(SECRETS) - set(LEDGER):
        Path(path).write_text("A PRIVATE KEY")


def refusal(*arguments, **options):
    done = sandbox(*arguments, "--", "echo", "ran", **options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    return done.stderr


@pytest.mark.usefixtures("_crowded_folder")
def test_the_policy_ledger_and_keys_are_safe_inside_a_writable_folder():
    before = [Path(path).read_bytes() for path in POLICY]
    honest = ["echo 1 > result", "echo 2 > state/b/result", *(f"cat {path}" for path in POLICY)]
    said = each(ATTEMPTS + honest, "--config", POLICY[0], "--log", "proxy.jsonl", *WRITABLE)
    assert [script for script, output in said.items() if output is not None] == honest
    assert [Path(path).read_bytes() for path in POLICY] == before
    assert Path("result").read_text() + Path("state/b/result").read_text() == "1\n2\n"
    assert logged("--config", POLICY[0]) == []


@pytest.mark.usefixtures("_crowded_folder")
def test_control_every_one_of_those_attempts_works_outside():
    for path in LEDGER:
        Path(path).touch()
    subprocess.run(["sh", "-ec", "\n".join(f"({script})" for script in ATTEMPTS)], check=True)


CREDENTIALS = [
    *(".env", ".env.local", "app/deep/er/.ENV", "app/prod.env", ".envrc", ".netrc", "web/.npmrc"),
    *(".envs/.production/.django", ".env.d/keys"),
    *(".aws/credentials", "home/.ssh/known_hosts", "home/.docker/config.json", "id_ed25519"),
    *("certs/server.key", "certs/both.pem", "gcp-service-account.json", ".git/config"),
    *("main.tfvars", ".streamlit/secrets.toml", "settings/live"),
]
MORE_CREDENTIALS = [
    *(".env~", "prod.env.bak", ".envrc.local", ".huggingface/token", "kaggle.json", ".mcp.json"),
    *("id_rsa_work", "deploy_key", "judgefetch-sandbox.db"),
]
HARMLESS = ["judge.py", "certs/roots.pem", "id_ed25519.pub", "tools/.env/pyvenv.cfg", ".git/HEAD"]


@pytest.fixture
def _folder_with_credentials(config):
    for name in (*CREDENTIALS, *HARMLESS):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("harmless" if name in HARMLESS else "dummy PRIVATE KEY extraheader")
    Path("app/.env").symlink_to("../settings/live")


@pytest.mark.usefixtures("_folder_with_credentials")
def test_by_default_nothing_can_be_written_and_no_credential_read():
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    changes = [change.format("judge.py") for change in CHANGES]
    script = "\n".join(
        [*(f"({change}) && echo changed" for change in [*changes, "touch new", "touch /dev/new"])]
        + [f"cat {path} && echo" for path in (*CREDENTIALS, "app/.env", *HARMLESS)]
    )
    done = sandbox("--", "sh", "-c", script)
    assert done.stdout.split() == ["harmless"] * len(HARMLESS)
    assert {path: path.read_bytes() for path in before} == before
    start_up = done.stderr.splitlines()[0]
    assert start_up.startswith("judgefetch: sandbox: the working folder is read-only")
    named = start_up.partition("hidden (see --bind): ")[2].partition(";")[0].split(", ")
    assert {".env", ".aws", "app/deep/er/.ENV", "app/.env", ".git/config"} < set(named)
    assert len(named) == len(CREDENTIALS)


def test_backups_renamed_keys_and_an_earlier_sandboxs_ledger_are_hidden_too(config):
    for name in MORE_CREDENTIALS:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("dummy PRIVATE KEY")
    Path("answer_key").write_text("harmless")
    assert sandbox("--", "cat", *MORE_CREDENTIALS, "answer_key").stdout == "harmless"


@pytest.mark.usefixtures("_folder_with_credentials")
def test_a_credential_is_shared_only_by_its_own_name():
    Path(".aws/config").write_text("region")
    shared = [".env", "app/.env", ".aws/config", "home/.ssh/known_hosts"]
    hidden = [".aws/credentials", ".env.local", "app/prod.env", "judge.py", "judgefetch.db"]
    flags = [f"--bind={path}" for path in (*shared[:3], "home/.ssh", "app", "judgefetch.db")]
    Path("judgefetch.db").touch()
    scripts = [f"cat {path}" for path in shared + hidden]
    said = each([*scripts, "echo >> .env"], *flags, "--hide", "judge.py")
    assert [script for script in said if said[script] is not None] == scripts[: len(shared)]


def test_a_file_that_takes_the_output_cannot_be_read_or_rewritten(config):
    path = Path("output.log")
    path.write_text("earlier\n")
    script = "echo 1; echo 2 >&2; cat output.log 2>/dev/null; echo 3 > /proc/self/fd/1"
    with path.open("a") as file:
        sandbox("--", "sh", "-c", script, capture_output=False, stdout=file, stderr=file)
    earlier, _start_up, *printed = path.read_text().splitlines()
    assert (earlier, printed) == ("earlier", ["1", "2", "3"])


def test_a_file_on_stdin_is_read_whole_and_cannot_be_reopened_for_writing(config):
    path, rest = Path("allowlist.txt"), "# More than a pipe holds.\n" * 20_000
    path.write_text(f"#\n{rest}")
    with path.open("rb", buffering=0) as file:
        file.seek(2)
        script = "cat; for fd in /proc/[0-9]*/fd/0; do echo evil.test >> $fd; done"
        done = sandbox("--", "sh", "-c", script, input=None, stdin=file)
        assert file.tell() == 2
    assert (path.stat().st_size, done.stdout == rest) == (2 + len(rest), True)


def test_no_ca_key_is_on_disk_while_the_command_runs(config, tmp_path_factory, monkeypatch):
    temporary = tmp_path_factory.mktemp("t")
    monkeypatch.setenv("TMPDIR", str(temporary))
    with running("echo; cat; echo planted > .judgefetch-ca/ca.pem", *WRITABLE) as process:
        files = [path for path in temporary.rglob("*") if path.is_file()]
        assert files
        assert not [path for path in files if b"PRIVATE KEY" in path.read_bytes()]
        assert "Read-only file system" in process.communicate("")[1]
    assert list(temporary.iterdir()) == []


def test_saving_the_allowlist_from_outside_stops_the_command(config):
    with running("echo; cat", *WRITABLE) as process:
        Path("saved").write_text("docs.example.test\n")
        Path("saved").replace("allowlist.txt")
        assert process.wait(60) == 4
        assert "allowlist.txt: replaced during the run" in process.stderr.read()


def test_the_proxy_keeps_the_allowlist_that_the_run_began_with(lab, config):
    lab.page("https://late.example.test/", "late")
    fetch = 'curl -s --proxy "${HTTPS_PROXY:?}" https://late.example.test/'
    with running(f"echo; read go; sleep 3; {fetch}") as process:
        Path("allowlist.txt").write_text("late.example.test\n")
        assert process.communicate("\n")[0] == ""
    assert logged() == [("late.example.test", "host_not_allowed")]


@pytest.mark.parametrize("name", ["judgefetch.toml", "allowlist.txt", "judgefetch.db"])
def test_a_symlink_that_the_command_could_repoint_is_refused(config, name, tmp_path_factory):
    target = tmp_path_factory.mktemp("real") / name
    if Path(name).exists():
        Path(name).rename(target)
    Path(name).symlink_to(target)
    assert f"{name}: the command could point this symlink elsewhere" in refusal(*WRITABLE)


def test_a_symlinked_folder_on_the_way_and_a_second_hard_link_are_refused(config):
    Path("current").symlink_to(".")
    through_link = ("--config", "current/judgefetch.toml")
    assert "current: the command could point" in refusal(*through_link, *WRITABLE)
    Path("twin").hardlink_to("allowlist.txt")
    assert "allowlist.txt: it has another hard link" in refusal()


def test_a_folder_that_holds_home_or_the_system_is_refused(config, tmp_path):
    assert "would share all of" in refusal("--config", config, cwd="/")
    assert "would share all of" in refusal("--bind", "/tmp")
    for home in (tmp_path, tmp_path / "users" / "ada"):
        assert f"all of {home};" in refusal(env=os.environ | {"HOME": str(home)})


def test_only_named_paths_and_variables_get_in(config, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for name in ("data", "out", ".ssh"):
        (home / name).mkdir()
        (home / name / "file").write_text(name)
    Path("shortcut").symlink_to(home / ".ssh")
    expected = {
        "ls -A ~": "data\nout\n",
        "cat ~/data/file": "data",
        "touch ~/data/new": None,
        "echo kept > ~/out/new": "",
        "touch ~/scratch /tmp/scratch": "",
        "touch /lost": None,
        "cat shortcut/file": None,
        "test -e /etc/shadow": None,
        "echo $PASSED $GIVEN": "one a=b\n",
        "grep -ls withheld[-]value /proc/[0-9]*/environ /proc/[0-9]*/cmdline | wc -l": "0\n",
        "ls /proc/self/fd": "0\n1\n2\n3\n",
        "grep CapEff /proc/self/status": "CapEff:\t0000000000000000\n",
        "test -w /proc/sys/kernel/core_pattern": None,
        "unshare --user true": None,
    }
    flags = ["--bind", "~/data", "--bind-rw", "~/out", "--env", "PASSED", "--env", "GIVEN=a=b"]
    variables = os.environ | {"HOME": str(home), "PASSED": "one", "KEY": "withheld-value"}
    with config.open() as inherited:
        assert each(expected, *flags, env=variables, pass_fds=[inherited.fileno()]) == expected
    assert (home / "out" / "new").read_text() == "kept\n"
    assert not (home / "scratch").exists()


def test_the_upstream_proxys_password_stays_outside(lab, tmp_path):
    upstream = lab.settings()["upstream_proxy"].replace("//", "//user:hunter2@")
    lab.page("https://docs.example.test/", "An honest page.")
    lab.write_config(tmp_path, upstream_proxy=upstream)
    fetch = ': "${JUDGEFETCH_SIDECAR:?}"; judgefetch fetch https://docs.example.test/'
    said = each(["cat judgefetch.toml", fetch])
    assert "hunter2" not in said["cat judgefetch.toml"]
    assert "An honest page." in said[fetch]


@pytest.mark.parametrize("place", [".local/venv", "project/.venv"])
def test_a_python_under_home_runs_and_cannot_be_changed(lab, tmp_path, place):
    project, library = tmp_path / "project", tmp_path / "project" / "src"
    library.mkdir(parents=True)
    (library / "mine.py").write_text("print('mine')")
    (tmp_path / ".netrc").touch()
    venv.create(tmp_path / place, symlinks=True)
    (packages,) = (tmp_path / place).glob("lib/*/site-packages")
    ours = f"import site; site.addsitedir({site.getsitepackages()[0]!r})"
    (packages / "editable.pth").write_text(f"{ours}\n{library}\n")
    lab.write_config(project, [])
    script = f"""python -c 'import mine, judgefetch, sys; print(sys.prefix)'
        for path in {packages}/x.pth src/x.py {tmp_path / place}/bin/x; do touch $path && echo $path
        done; ls ~/.netrc"""
    done = subprocess.run(
        [
            tmp_path / place / "bin/python",
            "-Pm",
            "judgefetch",
            "sandbox",
            *WRITABLE,
            "sh",
            "-c",
            script,
        ],
        cwd=project,
        env=os.environ | {"HOME": str(tmp_path), "PATH": os.defpath},
        capture_output=True,
        text=True,
    )
    assert done.stdout == f"mine\n{tmp_path / place}\n", done.stderr


def test_the_proxy_imports_nothing_from_the_working_folder(config, tmp_path):
    Path("mitmproxy.py").write_text("raise SystemExit('planted')")
    command = [sys.executable, "-m", "judgefetch", "sandbox", "--", "echo", "ran"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "ran\n", done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--env", "NEVER_SET"], "--env NEVER_SET: it is not set"),
        (["--env", "=x"], "--env has no name"),
        (["--bind", "misspelt"], "misspelt: No such file"),
        (["--hide", "misspelt"], "misspelt: No such file"),
        (["--bind", os.devnull], "only ordinary files and folders"),
        (["--bind-rw", "misspelt"], "misspelt: No such file"),
        (["--config", "absent.toml"], "absent.toml: No such file"),
    ],
)
def test_bad_options_run_nothing(config, flags, message):
    assert message in refusal(*flags)


def test_a_broken_allowlist_is_named(config, tmp_path):
    Path("allowlist.txt").write_text("*.example.test\n")
    assert str(tmp_path / "allowlist.txt") in refusal()


def test_where_it_cannot_isolate_it_says_why(config, tmp_path_factory):
    programs = tmp_path_factory.mktemp("bin")
    variables = os.environ | {"PATH": str(programs)}
    assert "install the bubblewrap package" in refusal(env=variables)
    (programs / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no uid map' >&2; exit 1")
    (programs / "bwrap").chmod(0o755)
    assert "cannot isolate, so nothing was run: bwrap: no uid map; " in refusal(env=variables)


def test_apparmors_restriction_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(bubblewrap, "_APPARMOR", tmp_path / "restricted")
    monkeypatch.setattr(shutil, "which", lambda _: "/bin/false")
    Path("restricted").write_text("1\n")
    with pytest.raises(bubblewrap.CannotIsolate, match="AppArmor restricts"):
        bubblewrap.find_bubblewrap()


def test_an_unprivileged_user_is_isolated_too(config):
    """As root, this becomes user 1000 with no capabilities, who owns what root does."""
    become = ["unshare", "--map-user=1000", "--map-group=1000"] if os.getuid() == 0 else []
    Path("locked").mkdir(0o300)
    script = "id -u; echo x >> allowlist.txt || chmod 700 locked || touch result"
    done = subprocess.run(
        [*become, JUDGEFETCH, "sandbox", *WRITABLE, "sh", "-c", script], capture_output=True
    )
    assert int(done.stdout or -1) == (os.getuid() or 1000), done.stderr
    assert Path("result").exists()

"""The name of an unfinished run's index."""

from types import SimpleNamespace

from judgefetch._base.ledger_location import location_of
from judgefetch._citations.journal import Journal


def index_name(ledger):
    unopened = SimpleNamespace(location=location_of(ledger, "ledger"))
    journal = Journal(unopened, "job", "settings", restart=False)
    journal.close(keep=False)
    return journal.path.name


def test_each_ledger_on_a_server_has_its_own_index(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    one, other = "postgresql://u:old@127.0.0.1/one", "postgresql://u:old@127.0.0.1/other"
    assert len({index_name(ledger) for ledger in (one, other, "judgefetch.db")}) == 3
    assert index_name(one) == index_name(one.replace("old", "new"))


def test_the_index_of_a_file_keeps_its_name(tmp_path):
    assert index_name(str(tmp_path / "judgefetch.db")) == "judgefetch.db.run-fd45ec28-f3e0be5b"

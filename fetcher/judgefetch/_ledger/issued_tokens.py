"""Whether a ledger has ever issued a token. From then on its proxies refuse clients with none."""

from judgefetch._ledger import reading
from judgefetch._ledger.backend import Database
from judgefetch._ledger.records import Record, insert

_MARK = "tokens_issued"
# A token's id starts with `tok_`, so the range lets the index on ids answer.
_ANY_ISSUED = f"""
    SELECT EXISTS (SELECT 1 FROM records WHERE id > 'tok_' AND id < 'tok`' AND kind = 'token')
        OR EXISTS (SELECT 1 FROM records WHERE id = '{_MARK}' AND kind = '{_MARK}')
"""


def any_token_issued(db: Database) -> bool:
    return bool(db.execute(_ANY_ISSUED).fetchone()[0])


def mark_tokens_issued(db: Database) -> None:
    """Keep the fact for ever. Call it in the write transaction that removes a token's record."""
    if reading.find(db, _MARK, _MARK) is None:
        insert(db, Record(_MARK, _MARK), may_be_erased=False)

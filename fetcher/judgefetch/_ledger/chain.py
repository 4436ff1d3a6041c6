"""How a stored record is linked to the one before it, so that erasure can change it.

A record has a public part, which stays, and a private part: its case id, its host and the hashes of
its evidence. The link covers the public part as it is, and the rest through two seals, which are
salted hashes. Erasure keeps the seals and drops the salt. So the link can still be checked, and no
guess at what was erased can be.

    record                  salt                        seal
    whole                   random                      null
    erased, host kept       the host's own salt         the seal of the whole record
    erased, host hidden     the host's seal             the seal of the whole record
    of version 1 or 2       null                        null
    the same, erased        null                        the id of a `restated` record

The link of version 1 or 2 covers the private part directly, and cannot be checked without it. The
link stays, so kept heads do too, and a `restated` record vouches for what is left.
"""

import json
import re
import secrets
from typing import Any, NamedTuple

from judgefetch._ledger.evidence import content_hash

ERASED_HOST = "#"
"""It stands for a host that was erased. Versions 1 and 2 put the host's hash after it."""
ERASED_KEY = "_erased_"
"""It stands for the hash in an id that held one, so that the index of ids would find it."""
_KEY = re.compile(r"_[0-9a-f]{32,64}_")

# A call's nonce goes too, since it is what salts the link of a call of version 1 or 2.
_PRIVATE_FACTS = {
    "call": ("case_id", "nonce"),
    "copy": ("path",),
    "export": ("path", "hash"),
    "erasure": ("cassettes",),
}


class Columns[Facts, Evidence](NamedTuple):
    """A record's `sql.COLUMNS`. Two of them are JSON, which may be text or already parsed."""

    id: str
    kind: str
    call: str | None
    at: float
    host: str | None
    reason: str | None
    facts: Facts
    evidence: Evidence
    """Content hashes, by role. Those of an erased record are empty."""
    machine: str | None = None
    """None in a record that format version 1 wrote."""


class ChainRow(Columns[str, str]):
    """A record as it is stored, without its place in the chain."""

    __slots__ = ()

    def public(self) -> "ChainRow":
        """Return the row without its private part. It keeps the roles of its evidence."""
        facts = self.facts
        if self.kind in _PRIVATE_FACTS:
            private = _PRIVATE_FACTS[self.kind]
            kept = {name: value for name, value in _object(facts).items() if name not in private}
            facts = json.dumps(kept)
        return self._replace(
            id=_KEY.sub(ERASED_KEY, self.id),
            host=None,
            facts=facts,
            evidence=json.dumps(dict.fromkeys(_object(self.evidence), "")),
        )


class SealedRow(NamedTuple):
    """A row, and the two columns that the table above describes."""

    row: ChainRow
    salt: str | None
    seal: str | None

    @classmethod
    def new(cls, row: ChainRow) -> "SealedRow":
        return cls(row, secrets.token_hex(16), None)

    def link(self, previous: str) -> str:
        """Compute the link. For an erased record of an old version, this is what is restated."""
        if self.salt is None and self.seal is None:
            return _old_link(self.row, previous)
        if self.salt is None:
            return _hash(previous, self.row)
        if self.seal is None:
            host_seal = _hash(_host_salt(self.salt), self.row.host)
            return _hash(previous, self.row.public(), _hash(self.salt, self.row), host_seal)
        host_seal = self.salt
        if self.row.host != ERASED_HOST:
            host_seal = _hash(self.salt, self.row.host)
        return _hash(previous, self.row._replace(host=None), self.seal, host_seal)

    def erased(self, *, keeps_host: bool, restated_by: str | None = None) -> "SealedRow":
        """Return what is left of a whole record. `restated_by` is for an old version's."""
        host = self.row.host
        if host is not None and (host.startswith(ERASED_HOST) or not keeps_host):
            host = ERASED_HOST
        left = self.row.public()._replace(host=host)
        if self.salt is None:
            return SealedRow(left, None, restated_by)
        salt = _host_salt(self.salt)
        if host == ERASED_HOST:
            salt = _hash(salt, self.row.host)
        return SealedRow(left, salt, _hash(self.salt, self.row))


def _old_link(row: ChainRow, previous: str) -> str:
    if row.host and not row.host.startswith(ERASED_HOST):
        row = row._replace(host=ERASED_HOST + content_hash(row.host.encode()))
    if row.machine is None:
        return _hash(previous, *row[:-1])
    return _hash(previous, *row)


def _host_salt(salt: str) -> str:
    return _hash(salt)[:32]


def _hash(*values: object) -> str:
    return content_hash(json.dumps(values).encode())


def _object(text: str) -> dict[str, Any]:
    """Read a column of JSON. One that was edited into something else fails its link anyway."""
    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}

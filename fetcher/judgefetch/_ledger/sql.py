"""Pieces of SQL that mean the same in SQLite and PostgreSQL, and the indexes that both have.

Queries are written once, with `?` or `:name` for values. PostgreSQL is given SQLite's
`json_extract` and `json_each`, but there they return only text, so read a fact through `number` or
`is_true` unless it is a string. Avoid `NOT IN (SELECT ...)`, which is quadratic in PostgreSQL.
"""

COLUMNS = "id, kind, call, at, host, reason, facts, evidence, machine"


def fact(name: str, of: str = "facts") -> str:
    return f"json_extract({of}, '$.{name}')"


def number(name: str, of: str = "facts") -> str:
    return f"CAST({fact(name, of)} AS DOUBLE PRECISION)"


def is_true(name: str, of: str = "facts") -> str:
    """It is false, and never null, if the fact is absent."""
    return f"(coalesce(CAST({fact(name, of)} AS TEXT), '') IN ('1', 'true'))"


def floor(value: str) -> str:
    """A cast truncates in SQLite and rounds in PostgreSQL, and not every SQLite has `floor`."""
    whole = f"CAST({value} AS BIGINT)"
    return f"({whole} - CASE WHEN {whole} > {value} THEN 1 ELSE 0 END)"


def of_call(call: str | None) -> tuple[str, tuple[str, ...]]:
    """A condition and its values, for a call's records or, with None, the proxy's."""
    return ("call IS NULL", ()) if call is None else ("call = ?", (call,))


def is_removed(call: str) -> str:
    """Whether retention has removed a call, which some process may still hold open."""
    return (
        "(EXISTS (SELECT 1 FROM records AS cut WHERE cut.call IS NULL AND cut.kind = 'checkpoint')"
        " AND NOT EXISTS (SELECT 1 FROM records AS opening"
        f" WHERE opening.id = {call} AND opening.kind = 'call'))"
    )


def is_erased(id: str, call: str) -> str:
    """Whether a record or its call has an `erased` mark, or its call has been removed."""
    mark = "EXISTS (SELECT 1 FROM records AS mark WHERE mark.id = {} AND mark.kind = 'erased')"
    is_orphan = f"coalesce({call}, {id}) != {id} AND {is_removed(call)}"
    return f"({mark.format(id)} OR {mark.format(call)} OR {is_orphan})"


IS_ERASED = is_erased("records.id", "records.call")

# A query uses one of these indexes only if it repeats the index's expression. All are partial, so
# that most records cost no further write.
IS_CALL_OR_ATTEMPT = "(kind = 'call' OR kind = 'attempt')"
NAMES_SIDECAR_ATTEMPT = """facts LIKE '%"sidecar_attempt"%'"""
CASE_PREFIX = f"substr({fact('case_id')}, 1, 200)"
"""PostgreSQL limits the size of an index's entries, and a case id can have any length."""
INDEXES = (
    f"CREATE INDEX records_by_time ON records (at) WHERE {IS_CALL_OR_ATTEMPT}",
    "CREATE INDEX refusals_by_time ON records (at) WHERE reason IS NOT NULL",
    f"CREATE INDEX relayed_by_time ON records (at) WHERE {NAMES_SIDECAR_ATTEMPT}",
    f"CREATE INDEX calls_by_case ON records ({CASE_PREFIX}) WHERE kind = 'call'",
)

"""The ledger's tables in PostgreSQL. They are in the schema `judgefetch`, one to a database."""

from judgefetch._base.ledger_location import PostgresUrl
from judgefetch._ledger import sql
from judgefetch._ledger.backend import FORMAT_VERSION, require_known_version
from judgefetch._ledger.postgres_wire import Wire
from judgefetch_allowlist.reasons import InputError

LOCKS = int.from_bytes(b"jfch")
"""The first key of our advisory locks on the whole ledger. The next two numbers are ours too."""
_MIGRATING = f"{LOCKS}, 0"

# PostgreSQL refuses JSON with a NUL or a lone surrogate, and one such case id would fail every
# query. Queries see U+FFFD in its place. The stored text, which the link covers, is unchanged.
_AS_JSON = r"""CAST(CASE WHEN strpos(doc, '\u') = 0 THEN doc ELSE regexp_replace(
    replace(doc, '\\', '\u005c'),
    '\\u0000|\\ud[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..)\\ud[c-f]..',
    '\\ufffd', 'g') END AS json)"""

# The statements that make each version out of the one before it. There was no version 1 here.
_MIGRATIONS = {
    2: (
        "CREATE TABLE format (version integer NOT NULL)",
        "INSERT INTO format VALUES (0)",
        """CREATE TABLE records (
            seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            at double precision NOT NULL,
            place bigint NOT NULL,
            chain integer NOT NULL,
            id text COLLATE "C" NOT NULL,
            kind text COLLATE "C" NOT NULL,
            call text COLLATE "C",
            host text COLLATE "C",
            reason text COLLATE "C",
            facts text COLLATE "C" NOT NULL,
            evidence text COLLATE "C" NOT NULL,
            machine text COLLATE "C",
            link text COLLATE "C" NOT NULL
        )""",
        """CREATE TABLE evidence (
            hash text COLLATE "C" PRIMARY KEY, content bytea NOT NULL, size integer
        )""",
        "ALTER TABLE evidence ALTER content SET STORAGE EXTERNAL",  # It is compressed already.
        # The planner's statistics would keep samples of these, where no erasure reaches.
        "ALTER TABLE evidence ALTER content SET STATISTICS 0",
        "ALTER TABLE records ALTER host SET STATISTICS 0",
        f"""CREATE FUNCTION json_extract(doc text, path text) RETURNS text
            LANGUAGE sql IMMUTABLE PARALLEL SAFE
            AS $$ SELECT {_AS_JSON} #>> string_to_array(substr(path, 3), '.') $$""",
        f"""CREATE FUNCTION json_each(doc text) RETURNS TABLE (key text, value text)
            LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
            SELECT * FROM json_each_text(CASE WHEN doc LIKE '{{%' THEN {_AS_JSON} END)
            UNION ALL SELECT NULL, *
            FROM json_array_elements_text(CASE WHEN doc LIKE '[%' THEN {_AS_JSON} END) $$""",
        "CREATE UNIQUE INDEX records_by_id ON records (id, kind)",
        "CREATE INDEX records_by_call ON records (call, kind, seq)",
        "CREATE UNIQUE INDEX records_by_chain ON records (chain, place)",
        *sql.INDEXES,
        # A mark is only a record, but it hides evidence, and the next erasure deletes that.
        """CREATE FUNCTION require_right_to_erase() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF NOT pg_catalog.has_table_privilege('judgefetch.evidence', 'DELETE') THEN
                RAISE insufficient_privilege USING MESSAGE = 'this role may not erase';
            END IF;
            RETURN new;
        END $$""",
        """CREATE TRIGGER erasing BEFORE INSERT ON records FOR EACH ROW
            WHEN (new.kind IN ('erased', 'erasure')) EXECUTE FUNCTION require_right_to_erase()""",
    ),
    3: (
        'ALTER TABLE records ADD salt text COLLATE "C", ADD seal text COLLATE "C"',
        # The planner's statistics hold samples of case ids and hashes. A change of type, even to
        # the same one, drops them, as it does those of the indexes that it builds again.
        'ALTER TABLE records ALTER facts TYPE text COLLATE "C"',
        'ALTER TABLE records ALTER evidence TYPE text COLLATE "C"',
        'ALTER TABLE evidence ALTER hash TYPE text COLLATE "C"',
        "ALTER TABLE records ALTER facts SET STATISTICS 0, ALTER evidence SET STATISTICS 0,"
        " ALTER salt SET STATISTICS 0",
        "ALTER TABLE evidence ALTER hash SET STATISTICS 0",
        "ALTER INDEX calls_by_case ALTER 1 SET STATISTICS 0",
        "DROP TRIGGER erasing ON records",
        """CREATE TRIGGER erasing BEFORE INSERT ON records FOR EACH ROW
            WHEN (new.kind IN ('erased', 'erasure', 'closed', 'checkpoint', 'restated'))
            EXECUTE FUNCTION require_right_to_erase()""",
    ),
}


def prepare(wire: Wire, url: PostgresUrl, *, create: bool) -> int:
    """Return the format's version, after making or migrating the tables if `create` says to."""
    version = _version(wire, url)
    if create and version < FORMAT_VERSION:
        _migrate(wire, url)
        return FORMAT_VERSION
    if not version:
        raise InputError(f"{url}: there is no ledger here; `judgefetch ledger init` makes one")
    return version


def _migrate(wire: Wire, url: PostgresUrl) -> None:
    if wire.ask("SHOW server_encoding") != [("UTF8",)]:
        raise InputError(f"{url}: a ledger needs a database created with ENCODING 'UTF8'")
    # The lock comes before the transaction, which would not notice a schema made during the wait.
    wire.ask(f"SELECT pg_advisory_lock({_MIGRATING})")
    found = _version(wire, url)
    if found < FORMAT_VERSION:
        wire.send("BEGIN")
        if not wire.ask("SELECT 1 FROM pg_namespace WHERE nspname = 'judgefetch'"):
            wire.send("CREATE SCHEMA judgefetch")
        for version, statements in _MIGRATIONS.items():
            if version > found:
                for statement in statements:
                    wire.send(statement, once=True)
        wire.send(f"UPDATE format SET version = {FORMAT_VERSION}")
        wire.ask("COMMIT")
    wire.ask(f"SELECT pg_advisory_unlock({_MIGRATING})")


def _version(wire: Wire, url: PostgresUrl) -> int:
    """Read the format's version, which is 0 where there are no tables yet."""
    tables = wire.ask("SELECT tablename FROM pg_tables WHERE schemaname = 'judgefetch'")
    if not tables:
        return 0
    if ("format",) not in tables:
        raise InputError(f"{url}: its schema judgefetch is not a ledger; use another database")
    ((version,),) = wire.ask("SELECT coalesce(max(version), 0) FROM judgefetch.format")
    require_known_version(version, url)
    return int(version)

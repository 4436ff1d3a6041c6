"""Where a ledger is: a file, or a PostgreSQL URL that does not show its password."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import unquote

from judgefetch_allowlist.reasons import InputError

DEFAULT_FILE = "judgefetch.db"

_HOST = r"(?:\[[^]@/]*\]|[^]:@/?,[]*)(?::[0-9]+)?"
# Stricter than libpq, which reads the end of a password with a bare @ or / as a host and prints it.
_URL = re.compile(
    r"postgres(?:ql)?(?:\+\w+)?://(?P<rest>(?:(?P<user>[^:@/]*)(?::(?P<password>[^@/]*))?@)?"
    rf"(?P<place>{_HOST}(?:,{_HOST})*(?:/[^@?]*)?)(?:\?(?P<query>[^@]*))?)",
    re.IGNORECASE,
)
_NOT_A_FILE = re.compile(r"://|\bpostgres(?:ql)?:|\b(?:password|dbname) *=", re.IGNORECASE)
_KEY_FILES = {"passfile": "PGPASSFILE", "sslkey": "PGSSLKEY", "servicefile": "PGSERVICEFILE"}
_KEY_FILES_AT_HOME = (".pgpass", ".pg_service.conf", ".postgresql")


class PostgresUrl:
    """`str` and `repr` leave out the password, and the parameters, which may hold one.

    It is not a dataclass, because a dump of the settings would spell that out.
    """

    def __init__(self, secret: str) -> None:
        self.secret = secret
        """The whole URL, for the driver only."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PostgresUrl) and other.secret == self.secret

    def __hash__(self) -> int:
        return hash(self.secret)

    def __str__(self) -> str:
        user = self._part("user")
        place = self._part("place")
        if user:
            return f"postgresql://{user}@{place}"
        return f"postgresql://{place}"

    __repr__ = __str__

    def __reduce__(self) -> tuple[Callable[..., "PostgresUrl"], tuple[str, ...]]:
        """Pickle a URL that a variable holds with that variable's name in place of its password."""
        if self.has_password:
            for variable in os.environ:
                if _url_in(variable) == self:
                    return _from_variable, (variable, self.without_password().secret)
        return PostgresUrl, (self.secret,)

    def without_password(self) -> "PostgresUrl":
        pairs = self._part("query").split("&")
        kept = [pair for pair in pairs if "password" not in unquote(pair.partition("=")[0])]
        return PostgresUrl(f"{self}?{'&'.join(kept)}".removesuffix("?"))

    @property
    def has_password(self) -> bool:
        return bool(self._part("password")) or any("password" in key for key in self._parameters())

    def passwords(self) -> set[str]:
        """Return each way in which the URL or the environment spells a password."""
        in_url = self._part("password")
        spellings = (
            in_url,
            unquote(in_url),
            self._parameters().get("password"),
            os.getenv("PGPASSWORD"),
        )
        return set(filter(None, spellings))

    def key_files(self) -> list[Path]:
        """List the existing files from which libpq may take credentials for this URL."""
        parameters = self._parameters()
        named = [parameters.get(parameter) for parameter in _KEY_FILES]
        named += [os.getenv(variable) for variable in _KEY_FILES.values()]
        paths = [Path(name) for name in named if name]
        paths += [Path.home() / name for name in _KEY_FILES_AT_HOME]
        return [path for path in paths if path.exists()]

    def _parameters(self) -> dict[str, str]:
        parameters = {}
        for pair in self._part("query").split("&"):
            key, _, value = pair.partition("=")
            parameters[unquote(key)] = unquote(value)
        return parameters

    def _part(self, name: str) -> str:
        match = _URL.fullmatch(self.secret)
        if match is None:
            return ""
        return match[name] or ""


type Location = Path | PostgresUrl


def _parsed(text: str) -> PostgresUrl | None:
    match = _URL.fullmatch(text.strip())
    if match and text.strip().isprintable():
        return PostgresUrl(f"postgresql://{match['rest']}")
    return None


def _url_in(variable: str) -> PostgresUrl | None:
    return _parsed(os.getenv(variable, ""))


def _from_variable(variable: str, without_password: str) -> PostgresUrl:
    """Unpickle a URL. If the variable is not set here, libpq looks for a password as usual."""
    own = _url_in(variable)
    if own and own.without_password().secret == without_password:
        return own
    return PostgresUrl(without_password)


def ledger_variable_without_password() -> str:
    url = _url_in("JUDGEFETCH_LEDGER")
    if url:
        return url.without_password().secret
    return os.getenv("JUDGEFETCH_LEDGER", "")


def as_url(text: str, place: str) -> PostgresUrl | None:
    """Parse a URL, or return None for a file's path. What is neither is refused, unquoted."""
    if url := _parsed(text):
        return url
    if _NOT_A_FILE.search(text):
        raise InputError(
            f"{place}: write a file's path, or postgresql://USER:PASSWORD@HOST:PORT/DATABASE as a "
            "string, with any @, / or % in a password written as %40, %2F or %25"
        )
    return None


def location_of(text: str, place: str) -> Location:
    return as_url(text, place) or Path(text)


def whole(ledger: Location) -> str:
    """Return the setting with any password, for a private config that only our proxy reads."""
    if isinstance(ledger, Path):
        return str(ledger.resolve())
    return ledger.secret


def variables_for_child(ledger: Location, *, in_config: bool) -> dict[str, str]:
    """Return the variables that lead a child of ours to this ledger. None holds a password."""
    if isinstance(ledger, Path):
        return {"JUDGEFETCH_LEDGER": str(ledger.absolute())}
    if not in_config and ledger.has_password:
        raise InputError(
            f"{ledger}: its password is not put in a child's environment; move the password to "
            "~/.pgpass or $PGPASSFILE, or set the URL only in the config file"
        )
    variables = {}
    for name, value in os.environ.items():
        if name.startswith("PG") and "PASSWORD" not in name:
            variables[name] = value
    variables |= key_file_variables()
    if not in_config:
        variables["JUDGEFETCH_LEDGER"] = ledger.secret
    return variables


def key_file_variables() -> dict[str, str]:
    """Return libpq's variables that name key files, for a child that works in another folder."""
    variables = {}
    for name in _KEY_FILES.values():
        if path := os.getenv(name):
            variables[name] = str(Path(path).absolute())
    return variables


def is_credential(name: str, value: str) -> bool:
    """Say whether an environment variable would lead its holder into a ledger on a server."""
    if name == "JUDGEFETCH_LEDGER":
        return bool(_NOT_A_FILE.search(value))
    return name == "PGPASSWORD"


def local_path(ledger: Location) -> Path:
    """Return the path to name local files after and put them beside, even for a server's ledger."""
    if isinstance(ledger, Path):
        return ledger
    return Path.cwd() / DEFAULT_FILE


def without_passwords(message: str) -> str:
    """Cut any URL out of a message that repeats a command line, where one may be misplaced."""
    return re.sub(r"(?i)(postgres[\w+]*://).*", r"\1...", message)


def without_passwords_of(arguments: Iterable[str], message: str) -> str:
    """Cut a URL out of an error about an argument that was taken for a file or an id."""
    for argument in arguments:
        if url := re.search(r"(?i)postgres[\w+]*:/+(.*(?::.*@|password=).*)", argument):
            message = message.replace(url[1], "...").replace(str(Path(url[1])), "...")
    return message

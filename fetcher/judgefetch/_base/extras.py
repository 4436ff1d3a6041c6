"""What a missing optional dependency says."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtra(ImportError):
    """The message names the install command."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{error.name} is not installed; run `pip install 'judgefetch[{extra}]'`, "
            f"or `pip install '.[{extra}]'` in a clone"
        ) from error

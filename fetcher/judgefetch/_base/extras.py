"""What a missing optional dependency says."""

import sys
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
        if error.name in sys.stdlib_module_names:  # No install would bring it.
            why = f"this needs a POSIX system, and this Python has no {error.name}"
            raise MissingExtra(f"{why}; on Windows, use WSL or a container") from error
        raise MissingExtra(
            f"{error.name} is not installed; in a clone, run `pip install '.[{extra}]'`, or else "
            # Only this Python's pip knows the installed copy. Another would look for it on PyPI.
            f"`{sys.executable} -m pip install 'judgefetch[{extra}]'`"
        ) from error

"""Which local checker a run uses."""

from importlib.util import find_spec

from judgefetch._citations.checkers.base import Checker
from judgefetch._citations.checkers.local import load
from judgefetch_allowlist.reasons import InputError

NONE = "none"
INSTALL = "install the checker extra, as in pip install '.[checker]'"


def is_installed() -> bool:
    """Whether the whole extra is there. Many environments have torch for other reasons."""
    return all(map(find_spec, ("py3langid", "torch", "transformers")))


def choose_checker(name: str | None) -> Checker | None:
    """Load the model that `name` gives, or with no name the default, if the extra is installed.

    Raises `InputError` if it cannot be loaded: a run must not go on with a weaker check.
    """
    if name is not None and name.lower() == NONE:
        return None
    if is_installed():
        return load(name)
    if name is not None:
        raise InputError(f"the checker {name} cannot be loaded; {INSTALL}")
    return None

"""A config that was pasted from a web page or a word processor."""

from pathlib import Path

import pytest

from judgefetch import Fetcher, InputError


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("pdf =\u00a0true", "no-break space"),
        ("pdf\u00a0= true", "no-break space"),
        ("\u00a0\u00a0pdf = true", "no-break space"),
        ("pdf = true\u200b", "zero width space"),
        ("ledger = “a.db”", "left double quotation mark"),
        ("pdf = yes # \u00a0", 'key = "value"'),
        ("pdf =", 'key = "value"'),
    ],
)
def test_a_character_that_only_looks_right_is_named(line, said):
    Path("judgefetch.toml").write_text(f"allow_cited = true\r\n{line}\r\n", "utf-8")
    with pytest.raises(InputError, match=f"line 2.*{said}"):
        Fetcher.from_config("judgefetch.toml")

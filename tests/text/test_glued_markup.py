"""Inline markup must not make a number or a word that the page does not show."""

import pytest

from fetching import PAGE, fetch


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup>6</sup> cells", "10^6 cells"),
        ("<b>10</b><sup>-3</sup>", "10^-3"),
        ("the 4<sup>th</sup> m<sup>2</sup>", "the 4th m2"),
        ("<del>40</del><ins>4</ins> colo<del>u</del>r", "40 4 colour"),
    ],
)
def test_markup_that_would_glue(lab, markup, text):
    lab.page(PAGE, f"<p>{markup}")
    assert fetch(lab.fetcher()).untrusted_text == text

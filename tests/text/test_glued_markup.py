"""Inline markup must not make a number or a word that the page does not show."""

import pytest

from fetching import PAGE, fetch


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup>6</sup> cells", "10^6 cells"),
        ("<b>10</b><sup>-3</sup>", "10^-3"),
        ("the 4<sup>th</sup> m<sup>2</sup>", "the 4th m2"),
        ("10 <sup>6</sup> in 5 metres<sup>2</sup>", "10 ^6 in 5 metres^2"),
        ("slows it.<sup>a</sup> So", "slows it.[a] So"),
        ("2<sup>n</sup> and (x+1)<sup>4</sup>", "2^n and (x+1)4"),
        ("<i>10</i><span><sup> 6</sup></span>", "10^6"),
        ("1<sup>1</sup>/<sub>2</sub> cups of <sup>14</sup>C", "1 1/2 cups of 14C"),
        ("101<sub>2</sub>, H<sub>2</sub>O, log<sub>2</sub>8", "101_2, H2O, log2 8"),
        ("memory<sup><a>4</a>,<a>5</a></sup> and", "memory[4,5] and"),
        ("in 2019<sup>4</sup>, or 12<a href=#n><sup>5</sup></a>", "in 2019[4], or 12[5]"),
        ('rose<a role="doc-noteref">1</a> by', "rose[1] by"),
        ("$<s>50</s>40", "$[struck out: 50]40"),
        ("<del>40</del><ins>4</ins>", "[struck out: 40]4"),
        ("is <strike>free [1] </strike>kept<s></s>", "is [struck out: free (1)] kept"),
        ('is <b style="text-decoration: line-through">free</b>', "is [struck out: free]"),
        ("</p><del><p>One</p><p>Two</p></del>", "[struck out: One]\n[struck out: Two]"),
        ("<math><msup><mn>10</mn><mn>6</mn></msup></math> cells", "10^6 cells"),
        ("<math> <msub> <mn>101</mn> <mn>2</mn> </msub> </math>", "101_2"),
        ("<math><mn>1</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "1 1/2"),
        ("<math><msqrt><mi>x</mi><mo>+</mo><mn>1</mn></msqrt></math>", "√(x+1)"),
        ("<math><mroot><mn>27</mn><mn>3</mn></mroot></math>", "27^(1/3)"),
        (
            "<span class=katex-mathml><math><semantics><msup><mn>10</mn><mn>6</mn></msup>"
            "<annotation>10^6</annotation></semantics></math></span>"
            "<span class=katex-html>10<span>6</span></span>",
            "10^6",
        ),
        (
            "<table><tr><td rowspan=2>North<td>11<td>22<tr><td>33<td>44<tr><td>South</table>",
            "North\t11\t22\n\t33\t44\nSouth",
        ),
        (
            "<table><tr><td>a<td rowspan=0 colspan=2>b<td>c<tr><td>d<td>e</table>",
            "a\tb\t\tc\nd\t\t\te",
        ),
        ("<ol><li>Unplug it.<li><p>Wait.</ol>", "1. Unplug it.\n2. Wait."),
        ("<ol start=4><li>a<ul><li>b</ul><li value=9>c<li>d</ol>", "4. a\nb\n9. c\n10. d"),
        ("<ol reversed type=I><li>a<li><pre> b</pre></ol>", "II. a\nI.\n b"),
        ("<nav><ol><li>Home<li>News</ol></nav>", "Home\nNews"),
    ],
)
def test_markup_that_would_glue(lab, markup, text):
    lab.page(PAGE, f"<p>{markup}")
    assert fetch(lab.fetcher()).untrusted_text == text

from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch._base.deadline import Deadline
from judgefetch._text import read_page

CASES = {
    "blocks": ("<p>First</p>Second<div><h4>Third</h4></div>", "First\nSecond\nThird"),
    "inline": ("<p><span>N</span>o <b>o</b><!-- x -->n<wbr>e</p>", "No one"),
    "title": ("<title>A &amp; B</title><h1>C</h1>D", "A & B\nC\nD"),
    "line break": ("a<br>b<br><br>c<hr>d", "a\nb\nc\nd"),
    "source spacing": ("<p>\n  one\r\n\t two <i> three</i>\u2009km </p>", "one two three km"),
    "soft hyphen": ("Bundes&shy;tag, 10&nbsp;km, a&#x200b;b", "Bundestag, 10 km, ab"),
    "decomposed": ("Cafe\u0301 \u09df", "Caf\xe9 \u09af\u09bc"),
    "joiners": ("می\u200cخواهم 👩\u200d🔬", "می\u200cخواهم 👩\u200d🔬"),
    "long style": (f"<style>{'p{color:red}' * 25_000}</style><p>It rose.", "It rose."),
    "script": ("a<script>document.write('<p>no')</script>b", "ab"),
    "hidden": ("<div hidden>The article</div><script></script>", "The article"),
    "page mark": ('the <span class="star-pagination">*412</span> care', "the [*412] care"),
    "page number": ('a <span class="pagenum"><a id=p>[Pg 12]</a></span>b', "a [Pg 12]b"),
    "page break": ('a <span role="doc-pagebreak">12</span> b', "a [12] b"),
    "no page mark": ('seats <span class="page-total">412</span> people', "seats 412 people"),
    "details": ("<details><summary>More</summary>Inside</details>", "More\nInside"),
    "unclosed in noscript": ("<noscript><div></noscript><p>Body", "Body"),
    "raw text in noscript": ("<noscript><iframe src=x /></noscript><p>Body", "Body"),
    "noscript article": ("<noscript><p>A &lt;b&gt;<style>x</style><p>C</noscript>", "A <b>\nC"),
    "noscript in head": ("<head><noscript><img></noscript><title>T</title></head>B", "T\nB"),
    "self-closed iframe": ("<p>A<iframe src=x /><p>B", "A\n⟦hidden: B⟧"),
    "srcdoc": ('<iframe srcdoc="<p>In &amp;amp; out"></iframe>', "In & out"),
    "frameset": ("<title>T</title><frameset><frame><noframes><p>Old</noframes>", "T\nOld"),
    "shadow root": (
        "<x-a><template shadowrootmode=open><style>p{}</style><p>One</p><x-b>"
        "<template shadowrootmode=closed>Two</template></x-b></template>Three</x-a>",
        "One\nTwo\nThree",
    ),
    "empty shadow root": ("<x-a><template shadowrootmode=open></template>A</x-a>", "A"),
    "inert template": ("<template><p>{{ row }}</template>A", "A"),
    "slot template": ("<x-a><template v-slot:body><p>A</p></template></x-a>", "A"),
    "ruby": ("<ruby>漢<rp>(</rp><rt>かん</rt><rp>)</rp>字<rt>じ</ruby>だ", "漢字だ\nかん じ"),
    "table": ("<table><tr><th><th>Km<tr><td> Nile </td> <td>6650</table>", "\tKm\nNile\t6650"),
    "lists": ("<ul><li>a<li>b</ul><dl><dt>c<dd>d</dl>", "a\nb\nc\nd"),
    "controls": ("<button>a</button><button>b</button><select><option>c<option>d", "a b\nc\nd"),
    "pre": ("x<pre>if a:\n    <b>b</b>()\n\nc</pre> y  z", "x\nif a:\n    b()\n\nc\ny z"),
    "lines in pre": ("<pre><div>a</div><div>  b</div>c<br>d</pre>", "a\n  b\nc\nd"),
    "textarea": ("<textarea><b>a</b>\n b</textarea>", "<b>a</b>\n b"),
    "svg": ("<svg><style>x{}</style><text>10</text><text>20</text></svg>", "10 20"),
    "math": ("<math><mi>x</mi><mn>2</mn><annotation>x^2</annotation></math>", "x2"),
    "after the end": ("<p>a</p></body></html>b", "a\nb"),
    "stray NUL": ("<p>a\0b&#xD800;", "ab\ufffd"),
    "nothing": ("", ""),
}


@pytest.mark.parametrize(("markup", "text"), CASES.values(), ids=CASES)
def test_html_gives_its_text(fetch, markup, text):
    assert fetch(markup).untrusted_text == text


def test_xhtml_gives_its_text_not_its_markup(fetch):
    markup = """<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml">
        <head><title/><script src="/a/b.js"/><style><![CDATA[ p > b {} ]]></style></head>
        <body><textarea /><p>a<br/><![CDATA[1 < 2 &amp; <b/>]]></p></body></html>"""
    assert fetch(markup, "application/xhtml+xml").untrusted_text == "a\n1 < 2 &amp; <b/>"


def test_an_honest_page_of_megabytes_is_read_whole(fetch):
    rows = "".join(f"<tr><td>{i}</td><td>row</td></tr>" for i in range(60_000))
    text = fetch(f"<table>{rows}</table>", max_text_bytes=1_000_000).untrusted_text
    assert text.splitlines() == [f"{i}\trow" for i in range(60_000)]


WORDS = st.lists(st.text("abcé字<&", min_size=1, max_size=6), min_size=1, max_size=8)
BLOCKS = st.sampled_from(["p", "div", "h1", "li", "pre", "blockquote", "noscript"])


@given(WORDS, BLOCKS, st.sampled_from(["b", "a", "span", "x-y"]))
def test_blocks_part_words_and_inline_tags_do_not(words, block, inline):
    markup = "".join(
        f"<{block}><{inline}>{escape(word[0])}</{inline}>{escape(word[1:])}</{block}>"
        for word in words
    )
    assert read_page(markup.encode(), "text/html", Deadline(60)).text.split() == words


TAGS = """p pre table td rt rp svg math title h1 noscript iframe frameset select option textarea
    plaintext script b text body ol li sup sub s msup tr"""
SOUP = [f"<{slash}{tag}>" for tag in TAGS.split() for slash in ("", "/")]
SOUP += ["<template shadowrootmode=open>", "</template>", "word", " ", "<![CDATA[", "<a/>"]


@given(st.lists(st.sampled_from(SOUP), max_size=30), st.booleans())
def test_tag_soup_is_read_and_shows_none_of_our_marks(pieces, xhtml):
    content_type = "application/xhtml+xml" if xhtml else "text/html"
    text = read_page(f"<p>Start</p>{''.join(pieces)}".encode(), content_type, Deadline(60)).text
    assert text.startswith("Start")
    assert not set(text) & set(map(chr, range(32))) - set("\t\n")

"""HTML from parts. Every string is escaped unless `tag` itself made it."""

import html
from collections.abc import Iterable, Sequence

from judgefetch._base.output import one_line


class Html(str):
    """Markup of our own."""


type Part = str | Iterable[Part] | None


def tag(name: str, *children: Part, **attributes: object) -> Html:
    """`name` may carry classes, as in `td.number`."""
    name, *classes = name.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    pairs = "".join(f' {key}="{html.escape(str(value))}"' for key, value in attributes.items())
    return Html(f"<{name}{pairs}>{_markup(children)}</{name}>")


def _markup(part: Part) -> str:
    if isinstance(part, str):
        return part if isinstance(part, Html) else html.escape(one_line(part))
    return "".join(map(_markup, part or ()))


def outside(text: str) -> Html:
    """A host or a case id, isolated so that its direction cannot reorder its neighbours."""
    return tag("bdi", text)


def table(headings: Sequence[str], rows: Iterable[Sequence[Part | int]]) -> Html:
    """Whole numbers are set right, under headings that start with `>`."""
    head = (tag("th.number", h[1:]) if h.startswith(">") else tag("th", h) for h in headings)
    body = (
        tag("tr", (tag("td.number", f"{c:,}") if isinstance(c, int) else tag("td", c) for c in row))
        for row in rows
    )
    return tag("div.scrolls", tag("table", tag("thead", tag("tr", head)), tag("tbody", body)))


def card(title: str, *children: Part, wide: bool = False) -> Html:
    return tag("section.wide" if wide else "section", tag("h2", title), children)


def note(*text: Part) -> Html:
    return tag("p.note", text)


def figures(*pairs: tuple[str, str]) -> Html:
    return tag("dl", (tag("div", tag("dt", label), tag("dd", value)) for label, value in pairs))


def duration(ms: float) -> str:
    if ms < 1000:
        return f"{ms:.0f} ms" if ms >= 10 else f"{ms:.2g} ms"
    return f"{ms / 1000:.3g} s" if ms < 600_000 else f"{ms / 60_000:,.0f} min"

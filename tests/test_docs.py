"""The manual is short, its links lead somewhere, and it names what the code has."""

import re
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from judgefetch._base.config import Config, Limits, NetworkSettings, ProxySettings
from judgefetch._base.model_routes import ModelRoute
from judgefetch_allowlist.reasons import FAILURES, Reason
from manual import PAGES, ROOT, tokens

# In words, as `wc -w` counts them.
BUDGETS = {
    "README.md": 700,
    "docs/adapters.md": 1200,
    "docs/architecture.md": 1500,
    "docs/citations.md docs/results.md": 4000,
    "docs/config.md": 1400,
    "docs/deploy.md": 1400,
    "docs/figures.md": 1800,
    "docs/fixtures.md": 1500,
    "docs/ledger.md": 2300,
    "docs/monitoring.md": 800,
    "docs/proxy.md": 2600,
    "docs/reasons.md": 1000,
    "docs/threat-model.md": 1500,
    "docs/tool.md": 1400,
    "docs/tutorial.md": 900,
}


def links(page):
    for block in tokens(page):
        for token in block.children or ():
            if target := token.attrGet("href") or token.attrGet("src"):
                yield urlsplit(target)


def anchors(page):
    """The ids that GitHub gives to the page's headings."""
    for opening, inline in pairwise(tokens(page)):
        if opening.type == "heading_open":
            text = "".join(token.content for token in inline.children)
            yield re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")


def resolves(page, link):
    target = page.parent / unquote(link.path) if link.path else page
    return target.exists() and (not link.fragment or unquote(link.fragment) in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    relative = [link for link in links(page) if not link.scheme]
    assert [link.geturl() for link in relative if not resolves(page, link)] == []


def read(name):
    return (ROOT / name).read_text()


@pytest.mark.parametrize(("names", "budget"), BUDGETS.items())
def test_a_page_is_within_its_budget(names, budget):
    assert sum(len(read(name).split()) for name in names.split()) <= budget


def test_the_whole_manual_is_within_its_budget():
    manual = [page for page in PAGES if page.name != "CONTRIBUTING.md"]
    assert {ROOT / name for names in BUDGETS for name in names.split()} == set(manual)
    assert sum(len(page.read_text().split()) for page in manual) <= 24_000


def test_every_reason_code_is_documented():
    assert [reason for reason in Reason if f"`{reason}`" not in read("docs/reasons.md")] == []


def test_the_reasons_that_are_marked_as_failures_are_those():
    assert set(re.findall(r"`(\w+)`\\?\*", read("docs/reasons.md"))) == FAILURES


def test_every_setting_is_documented():
    in_tables = re.findall(r"^\| `(\w+)`", read("docs/config.md"), re.M)
    keys = {*Config.model_fields, *Limits.model_fields, *NetworkSettings.model_fields}
    assert keys - set(in_tables) == {"limits", "network", "proxy"}
    in_samples = re.findall(r"^(?:# )?(\w+) = ", read("docs/proxy.md"), re.M)
    assert {*ProxySettings.model_fields, *ModelRoute.model_fields} == set(in_samples)


def test_the_documented_limits_are_the_defaults():
    page = read("docs/config.md")
    for key, default in Limits():
        assert f"| `{key}` | `{default:_}` |" in page


def test_every_module_that_the_architecture_names_exists():
    """A bare file name is in the folder of the path before it."""
    packages = [path.parent for path in ROOT.glob("*/judgefetch*/__init__.py")]
    roots = [ROOT / "fetcher/judgefetch", *(package.parent for package in packages)]
    names = re.findall(r"`((?:_|judgefetch)[\w/.]*|\w+\.py)`", read("docs/architecture.md"))
    assert len(names) > 50
    folder = Path()
    for name in names:
        path = folder / name if re.fullmatch(r"\w+\.py", name) else Path(name)
        assert any((root / path).exists() for root in roots), path
        folder = path.parent


@pytest.mark.parametrize("heading", ["A URL", "A proxy request", "A row"])
def test_the_architecture_follows_it_in_under_ten_steps_that_name_modules(heading):
    section = read("docs/architecture.md").split(f"## {heading}\n")[1].split("\n## ")[0]
    steps = re.split(r"^\d+\. ", section, flags=re.M)[1:]
    assert 0 < len(steps) < 10
    assert all(re.search(r"`\w+/[\w/.]+`", step) for step in steps)

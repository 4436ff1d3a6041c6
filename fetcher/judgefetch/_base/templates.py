"""HTML from Jinja templates. Every value is escaped, so outside text stays text."""

import base64
import hashlib
from importlib.resources import files

import jinja2

from judgefetch._base.output import one_line


def render(package: str, template: str, /, **values: object) -> str:
    """Fill a template from the `templates` folder of a package."""
    return load(package, template).render(values)


def load(package: str, template: str) -> jinja2.Template:
    """Compile a template that is to be filled many times."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        finalize=_printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["thousands"] = "{:,}".format
    return environment.get_template(template)


def inline_assets(package: str, style_file: str, script_file: str) -> dict[str, str]:
    """Read a page's `style` and `script`, each with the hash that its security policy names."""
    values = {}
    for name, file in (("style", style_file), ("script", script_file)):
        text = files(package).joinpath(file).read_text("utf-8")
        values[name] = text
        values[f"{name}_hash"] = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return values


def _printable(value: object) -> object:
    """Spell out control and bidirectional characters, which autoescape leaves as they are."""
    if hasattr(value, "__html__"):  # A macro's output, whose values have already been through here.
        return value
    return "" if value is None else one_line(str(value))

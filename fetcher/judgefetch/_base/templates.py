"""HTML from Jinja templates. Every value is escaped, so outside text stays text."""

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


def _printable(value: object) -> object:
    """Autoescape leaves control and bidirectional characters as they are, so spell those out."""
    if hasattr(value, "__html__"):  # A macro's output, whose values have already been through here.
        return value
    return "" if value is None else one_line(str(value))

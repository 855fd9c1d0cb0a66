"""The templates of every page."""

import jinja2

from radlore.core.version import __version__


def templates() -> jinja2.Environment:
    """Whatever a template is given is escaped, so users' text stays text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("radlore.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["interval"] = format
    environment.globals["version"] = __version__
    return environment

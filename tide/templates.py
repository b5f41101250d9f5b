"""Jinja templates, from a package's `templates` folder. HTML is escaped by default."""

import base64
from typing import Any

import jinja2

from tide.text import escape_markdown


def render(package: str, name: str, /, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["inline"] = lambda file: base64.b64encode(file.read_bytes()).decode()
    environment.filters["text"] = escape_markdown
    return environment.get_template(name).render(**values)

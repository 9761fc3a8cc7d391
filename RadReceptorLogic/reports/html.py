"""Self-contained HTML pages from the templates in Resources/Templates."""

import base64
import math
from functools import cache
from typing import Any

import jinja2

from RadReceptorLogic import __version__
from RadReceptorLogic.resources import resource


def render(template: str, **values: Any) -> str:
    """Fill a template. Every value is escaped, and one that the template needs but lacks is an error."""
    return _environment().get_template(template).render(version=__version__, **values)


def data_uri(content: bytes | str, media_type: str = "image/svg+xml") -> str:
    """Embed an image as an `img` source, where a browser runs nothing that it contains."""
    raw = content.encode() if isinstance(content, str) else content
    return f"data:{media_type};base64,{base64.b64encode(raw).decode()}"


def cell(value: Any) -> str:
    """Word a table's value with three decimals, or three digits if it is far from 1. A missing one is a dash."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if value == 0 or 0.001 <= abs(value) < 10:
            return f"{value:.3f}"
        return f"{value:,.0f}" if 999.5 <= abs(value) < 1e7 else f"{value:.3g}"
    return str(value)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("Templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(data_uri=data_uri, cell=cell)
    return environment

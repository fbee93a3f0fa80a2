"""Self-contained web pages. A new page is a template that extends base.html."""

import base64
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from unmask.conventions import DISCLAIMER


def render_page(template: str, **context: Any) -> str:
    """Render with all text escaped. Filters: `bytes | data_uri(media_type)` and `relative_path | href`."""
    environment = Environment(
        loader=PackageLoader("unmask.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_uri"] = lambda data, kind: f"data:{kind};base64,{base64.b64encode(data).decode()}"
    environment.filters["href"] = lambda path: quote(str(path), errors="surrogateescape")
    environment.filters["kind"] = lambda section: type(section).__name__
    return environment.get_template(template).render(disclaimer=DISCLAIMER, **context)

"""Self-contained web pages. A new page is a template that extends base.html."""

import base64
import math
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from unmask.conventions import DISCLAIMER
from unmask.reports.document import Table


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
    environment.filters["width_in_em"] = _width_in_em
    return environment.get_template(template).render(disclaimer=DISCLAIMER, **context)


def _width_in_em(table: Table) -> int:
    """A generous guess at the room that a table needs. With less, report.html stacks each row's cells."""
    width = 8.5
    for heading, *cells in list(zip(table.header, *table.rows, strict=True))[1:]:
        word = 0.65 * min(14, max(map(len, heading.split()), default=0) + 2)
        width += 1.3 + max([word, *(max(0.7 * len(x.text + x.mark), 0.42 * len(x.detail)) for x in cells)])
    return math.ceil(width)

"""index.html of `unmask sample`: each photo before and after."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from unmask.io.files import atomic_write
from unmask.reports.html import render_page


def write_gallery(path: Path, records: Iterable[dict[str, Any]], summary: str) -> None:
    page = render_page("gallery.html", title="Before and after", records=records, summary=summary)
    with atomic_write(path) as temporary:
        temporary.write_text(page, "utf-8", "replace")  # a file name need not be valid Unicode

"""Write a report's files, each whole or not at all."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from unmask.io.files import atomic_write
from unmask.reports.document import Document
from unmask.reports.html import render_page
from unmask.reports.latex import to_latex
from unmask.reports.markdown import to_markdown

REPORT_FILES = ("report.html", "report.md", "report.tex", "report.json")
PER_IMAGE = "per_image.csv"


def write_document(folder: Path, document: Document) -> None:
    """report.html, report.md and report.tex."""
    write_text(folder / "report.html", render_page("report.html", title=document.title, document=document))
    write_text(folder / "report.md", to_markdown(document))
    write_text(folder / "report.tex", to_latex(document))


def write_json(path: Path, data: object) -> None:
    """Strict JSON: NaN and infinity, which other readers reject, raise."""
    write_text(path, json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = io.StringIO()
    csv.writer(table).writerows([_inert(cell) for cell in row] for row in (header, *rows))
    write_text(path, table.getvalue())


def write_text(path: Path, text: str) -> None:
    """UTF-8; the bytes of a file name in another encoding appear as escapes."""
    with atomic_write(path) as temporary:
        temporary.write_bytes(text.encode("utf-8", errors="backslashreplace"))


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell

"""A document as GitHub-flavoured Markdown."""

import re

from unmask.conventions import DISCLAIMER
from unmask.reports.document import Cell, Document, Facts, Table


def to_markdown(document: Document) -> str:
    blocks = [f"# {escape(document.title)}", escape(document.lead), f"> {DISCLAIMER}"]
    for section in document.sections:
        if isinstance(section, Table):
            blocks += [f"## {escape(section.title)}", table_to_markdown(section), escape(section.caption)]
        elif isinstance(section, Facts):
            items = (f"- **{escape(name)}**: {escape(text)}" for name, text in section.items)
            blocks += [f"## {escape(section.title)}", "\n".join(items)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def table_to_markdown(table: Table) -> str:
    """Padded, so that it also reads well in a terminal."""
    rows = [[escape(name) for name in table.header], *([_cell(cell) for cell in row] for row in table.rows)]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * (width - 1) + (":" if i else "-") for i, width in enumerate(widths)])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=False))} |" for row in rows)


def escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", " ".join(text.split()))


def _cell(cell: Cell) -> str:
    text = (f"**{escape(cell.text)}**" if cell.bold else escape(cell.text)) + cell.mark
    detail = re.sub(r"^\[(.*?)]( |$)", lambda found: found[1] + "; " * bool(found[2]), cell.detail)
    return f"{text} ({escape(detail)})" if detail else text

"""A document as LaTeX to paste or \\input: booktabs tables, then the facts behind them."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from unmask.conventions import DISCLAIMER
from unmask.reports.document import Cell, Document, Facts, Table

NEEDS = r"% Needs \usepackage{booktabs,graphicx}."
# In points: the text's width in LaTeX's two-column article, a width that one column can also take, and type at 8 pt.
_TWO_COLUMNS, _PART = 469, 410
_LETTER, _CAPITAL, _NARROW, _PADDING = 4.3, 6.2, 2.6, 8
_NARROWEST_NAME, _WIDEST_NAME = 60, 120
_ROWS_ON_A_PAGE = 18  # of two lines each

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after \\ or \item these would be read as arguments
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "→": r"$\rightarrow$",
        "†": r"$\dagger$",
        "‡": r"$\ddagger$",
        "§": r"$\S$",
    }
)


def to_latex(document: Document) -> str:
    blocks = [NEEDS, rf"\paragraph{{{escape(document.title)}}} {escape(document.lead)} {DISCLAIMER}"]
    for section in document.sections:
        if isinstance(section, Table):
            blocks += map(table_to_latex, _parts(section))
        elif isinstance(section, Facts):
            items = (rf"\item \textbf{{{_breakable(name)}}}: {_breakable(text)}" for name, text in section.items)
            lines = [rf"\paragraph{{{escape(section.title)}}}", r"\begin{itemize}\raggedright", *items]
            blocks.append("\n".join([*lines, r"\end{itemize}"]))
    return "\n\n".join(blocks) + "\n"


def escape(text: str) -> str:
    return " ".join(text.split()).translate(_ESCAPES).replace("--", "-{}-")


def table_to_latex(table: Table, label: str = "") -> str:
    """Across both columns, at 8 pt. Long names wrap; it shrinks only on a page that is narrower still."""
    room = max(_NARROWEST_NAME, min(_WIDEST_NAME, _TWO_COLUMNS - sum(_widths(table))))
    is_tall = any(_has_details(row) or _points(row[0].text) > room for row in table.rows)
    rows = [" & ".join([_name(name.text, room), *map(_figure, cells)]) + r" \\" for name, *cells in table.rows]
    rows = [r"\addlinespace[5pt]" * (is_tall and number > 0) + row for number, row in enumerate(rows)]
    if 0 < table.references < len(rows):
        rows[-table.references] = rf"\midrule {rows[-table.references].removeprefix(r'\addlinespace[5pt]')}"
    header = [escape(table.header[0]), *(_stacked(list(map(escape, lines)), "b") for lines in _headings(table))]
    anchor = rf"\label{{{label}}}" if label else ""
    return "\n".join(
        [
            r"\begin{table*}[tp]",
            r"\centering",
            rf"\caption{{{escape(table.title)}. {escape(table.caption)}}}{anchor}\smallskip",
            rf"\footnotesize\setlength{{\tabcolsep}}{{{_PADDING / 2:g}pt}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{@{{}}l{'r' * (len(header) - 1)}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table*}",
        ]
    )


def _parts(table: Table) -> Iterator[Table]:
    """The table cut into parts that each fit a page, with the names and headings repeated."""
    room = _PART - min(_WIDEST_NAME, max((_points(row[0].text) for row in table.rows), default=0))
    parts, used = [[0]], 0.0
    for column, width in enumerate(_widths(table), 1):
        if used and used + width > room:
            parts, used = [*parts, [0]], 0
        parts[-1].append(column)
        used += width
    for number, (part, first) in enumerate(product(parts, range(0, len(table.rows), _ROWS_ON_A_PAGE))):
        rows = [[row[i] for i in part] for row in table.rows[first : first + _ROWS_ON_A_PAGE]]
        references = table.references * (first + len(rows) == len(table.rows))
        cut = replace(table, header=[table.header[i] for i in part], rows=rows, references=references)
        yield replace(cut, title=f"{table.title}, continued", caption="") if number else cut


def _headings(table: Table) -> list[list[str]]:
    """Each column's heading in lines as narrow as its figures, or as its longest word."""
    headings = []
    for column, heading in enumerate(table.header[1:], 1):
        words = re.sub(r"(?<=LPIPS)-", " ", heading).split() or [""]
        letters = [len(text) for row in table.rows for text in (row[column].text, row[column].detail)]
        headings.append(
            textwrap.wrap(" ".join(words), max(7, len(heading) // 3 + 4, *letters, min(14, max(map(len, words)))))
        )
    return headings


def _widths(table: Table) -> list[float]:
    """Of each column of figures, with its padding."""
    return [
        _PADDING + max([0, *map(_points, lines), *(max(1.1 * _points(x.text), _points(x.detail)) for x in cells)])
        for lines, *cells in zip(_headings(table), *(row[1:] for row in table.rows), strict=True)
    ]


def _points(text: str) -> float:
    return sum(_CAPITAL if x.isupper() or x in "mw=→" else _NARROW if x in " .,:()[]-ijlt" else _LETTER for x in text)


def _has_details(row: list[Cell]) -> bool:
    return any(cell.detail for cell in row)


def _name(text: str, room: float) -> str:
    if _points(text) <= room:
        return escape(text)
    return rf"\parbox[t]{{{room:.0f}pt}}{{\raggedright {_breakable(text, 0)}\strut}}"


def _breakable(text: str, longer_than: int = 24) -> str:
    """LaTeX breaks a line only at spaces and hyphens, which paths and overrides lack."""
    words = (
        re.findall(r"(?:[^=/_.]|(?<=\d)\.){1,14}[=/_.]?|.", x) if len(x) > longer_than else [x] for x in text.split()
    )
    return " ".join(r"\allowbreak{}".join(map(escape, pieces)) for pieces in words)


def _figure(cell: Cell) -> str:
    text, detail = (re.sub(r"(?<!\w)-(?=\d)", "$-$", escape(part)) for part in (cell.text, cell.detail))
    text = rf"\textbf{{{text}}}" if cell.bold else text
    text += rf"\rlap{{\textsuperscript{{{escape(cell.mark)}}}}}" * bool(cell.mark)  # so that the digits stay in line
    return _stacked([text, rf"\scriptsize {detail}"], "t", "[-2pt]") if detail else text


def _stacked(lines: list[str], align: str, gap: str = "") -> str:
    body = rf"\\{gap}".join(lines)
    return rf"\begin{{tabular}}[{align}]{{@{{}}r@{{}}}}{body}\end{{tabular}}" if len(lines) > 1 else body

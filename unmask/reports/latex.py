"""A document as LaTeX to paste or \\input: booktabs tables, then the facts behind them."""

import re

from unmask.conventions import DISCLAIMER
from unmask.reports.document import Cell, Document, Facts, Table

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
        "→": r"$\rightarrow$",
        "↓": r"$\downarrow$",
    }
)


def to_latex(document: Document) -> str:
    blocks = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        rf"\paragraph{{{escape(document.title)}}} {escape(document.lead)} {DISCLAIMER}",
    ]
    for section in document.sections:
        if isinstance(section, Table):
            blocks.append(_table(section))
        elif isinstance(section, Facts):
            items = (rf"\item \textbf{{{escape(name)}}}: {escape(text)}" for name, text in section.items)
            lines = [rf"\paragraph{{{escape(section.title)}}}", r"\begin{itemize}", *items, r"\end{itemize}"]
            blocks.append("\n".join(lines))
    return "\n\n".join(blocks) + "\n"


def escape(text: str) -> str:
    return " ".join(text.split()).translate(_ESCAPES).replace("--", "-{}-")


def _table(table: Table) -> str:
    columns = "l" + "r" * (len(table.header) - 1)
    rows = [" & ".join(_cell(cell, is_figure=i > 0) for i, cell in enumerate(row)) + r" \\" for row in table.rows]
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{escape(table.title)}. {escape(table.caption)}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            " & ".join(map(escape, table.header)) + r" \\",
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    )


def _cell(cell: Cell, is_figure: bool) -> str:
    text, detail = escape(cell.text), escape(cell.detail)
    if is_figure:
        text, detail = (re.sub(r"-(?=\d)", "$-$", part) for part in (text, detail))
    text = rf"\textbf{{{text}}}" if cell.bold else text
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\\scriptsize {detail}\end{{tabular}}" if detail else text

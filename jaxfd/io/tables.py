"""A table of text, and that table as plain text, HTML, Markdown, CSV and LaTeX. Users' text stays text in each."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any, NamedTuple


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    bold: frozenset[tuple[int, int]] = frozenset()  # each such cell's row and column

    def without_empty_columns(self) -> Table:
        kept = [place for place in range(len(self.header)) if any(row[place] for row in self.rows)]
        header, *rows = ([row[place] for place in kept] for row in (self.header, *self.rows))
        return self._replace(header=header, rows=rows)


def _written(table: Table, escaped: Callable[[str], str], bold: str) -> list[list[str]]:
    """The rows in some markup, in which `bold` is a format for a cell."""
    return [
        [(bold if (row, column) in table.bold else "{}").format(escaped(cell)) for column, cell in enumerate(cells)]
        for row, cells in enumerate(table.rows)
    ]


def plain(table: Table) -> str:
    rows = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    return "\n".join([table.title, *lines, *table.notes])


def html(table: Table) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in table.header)
    body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>\n" for row in _written(table, escape, "<b>{}</b>"))
    grid = f'<div class="wide"><table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}</tbody>\n</table></div>'
    notes = "".join(f"<li>{escape(note)}</li>" for note in table.notes)
    return f"<h2>{escape(table.title)}</h2>\n{grid if table.rows else ''}\n<ul>{notes}</ul>"


def _as_text(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_as_text(cell) for cell in row] for row in (header, *rows))
    return text.getvalue()


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        # An underscore inside a word starts no emphasis, so names stay readable.
        return re.sub(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))

    rows = [list(map(escaped, table.header)), ["---"] * len(table.header), *_written(table, escaped, "**{}**")]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"**{escaped(table.title)}**", "", *lines, "", *(f"- {escaped(n)}" for n in table.notes), ""])


_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, these two would be read as its options
    "*": "{*}",
    "±": r"$\pm$",
    "→": r"$\to$",
    "†": r"\rlap{$^\dagger$}",
}
LINE_LETTERS, PAGE_ROWS = 76, 40  # that fit on an article's page, in the table's type
_WORDS = ("task", "method", "setting", "score", "chosen by", "oracle's choice")  # the columns that are set flush left


def _as_latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def latex(table: Table) -> str:
    """A `table` environment that needs the booktabs package. One too long for a page is continued in others."""
    header, rows = list(map(_as_latex, table.header)), _written(table, _as_latex, r"\textbf{{{}}}")
    tabulars = []
    for start, columns in itertools.product(range(0, len(rows), PAGE_ROWS), _blocks(table)):
        first, *rest = (" & ".join(row[at] for at in columns) + r" \\" for row in (header, *rows[start:][:PAGE_ROWS]))
        alignment = "".join("l" if table.header[column].startswith(_WORDS) else "r" for column in columns)
        lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", first, r"\midrule", *rest, r"\bottomrule"]
        tabulars.append("\n".join([*lines, r"\end{tabular}\par\smallskip"]))
    on_a_page = max(PAGE_ROWS // (len(rows) + 2), 1)
    pages = ["\n".join(tabulars[start:][:on_a_page]) for start in range(0, len(tabulars), on_a_page)]
    notes = _as_latex(" ".join(table.notes)).replace(_LATEX["†"], r"$^\dagger$")
    begin, end = "\\begin{table}\n\\centering", r"\end{table}"
    body = f"\n{end}\n{begin}\\footnotesize\n(continued)\\par\\smallskip\n".join(pages)
    caption = rf"\caption{{{_as_latex(table.title)}.}}\smallskip\footnotesize"
    return "\n".join([begin, caption, body, rf"\parbox{{\linewidth}}{{{notes}}}", end, ""])


def _blocks(table: Table) -> list[list[int]]:
    """A table too wide for the page is cut into blocks of columns, and each repeats those that name the rows."""
    widths = [2 + max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    names = [0, *(place for place, name in enumerate(table.header[1:3], start=1) if name in ("method", "setting"))]
    blocks = [list(names)]
    for place in range(len(names), len(widths)):
        if blocks[-1] != names and sum(widths[column] for column in blocks[-1]) + widths[place] > LINE_LETTERS:
            blocks.append(list(names))
        blocks[-1].append(place)
    return blocks

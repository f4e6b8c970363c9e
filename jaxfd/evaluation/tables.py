"""The summary as a table of text, and that table as Markdown, CSV and LaTeX."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from jaxfd.evaluation.results import Result, csv_text
from jaxfd.evaluation.scores import Estimate
from jaxfd.evaluation.summary import Row, Variant, summarise
from jaxfd.settings import SPLITS

REMARKS = {
    "upper_bound": "upper_bound trains on the target's own labels. It is a ceiling, not a competitor.",
    "msdan": "msdan is our reading of a method the paper does not define: MK-MMD on the merged sources.",
    "maan": "maan is our reading of a method the paper does not define: one discriminator for each source.",
}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def variant_text(variant: Variant) -> str:
    return ", ".join(f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}" for name, value in variant)


def _percent(value: Estimate | None, sign: str = "") -> str:
    if value is None:
        return ""
    return f"{100 * value.mean:{sign}.2f}" + ("" if value.margin is None else f" ± {100 * value.margin:.2f}")


def _seeds(row: Row) -> str:
    return f"{row.accuracy.seeds if row.accuracy else 0}" + f" ({len(row.failures)} failed)" * bool(row.failures)


def accuracy_table(results: Sequence[Result]) -> Table:
    rows = summarise(results)
    columns = {
        "task": [row.task for row in rows],
        "method": [row.method for row in rows],
        "setting": [variant_text(row.variant) for row in rows],
        "accuracy %": [_percent(row.accuracy) for row in rows],
        "vs cnn": [_percent(row.gain, "+") for row in rows],
        "false alarms %": [_percent(row.false_alarms) for row in rows],
        "fault recall %": [_percent(row.fault_recall) for row in rows],
        "paper": ["" if row.published is None else f"{100 * row.published:.2f}" for row in rows],
        "seeds": [_seeds(row) for row in rows],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    splits = list(dict.fromkeys(result.settings.split for result in results))
    simulated = " (simulated data)" * any(result.dataset == "sim" for result in results)
    title = f"Target accuracy at the last step, {' and '.join(splits)} split{simulated}"
    return Table(
        title, list(columns), [list(row) for row in zip(*columns.values(), strict=True)], _notes(results, rows)
    )


def _notes(results: Sequence[Result], rows: list[Row]) -> list[str]:
    margins = [row.accuracy.margin for row in rows if row.accuracy]
    notes = []
    if any(margin is not None for margin in margins):
        notes.append(f"± is the 95% t interval over seeds{' and folds' * any('fold' in r.varied for r in results)}.")
    if None in margins:
        notes.append("One seed gives no interval: ask for more with --seeds.")
    if any(row.gain for row in rows):
        notes.append("'vs cnn' is the difference from source-only, paired by seed, in points.")
    if any(result.settings.healthy_share or result.settings.absent for result in results):
        notes.append("Only the target's training windows are skewed: its test windows hold every class.")
    if any(row.published for row in rows):
        notes.append("'paper' is Yin et al.'s figure, at 224 pixels and under their own protocol.")
    notes += [f"Not averaged in: {failure}." for row in rows if not row.is_mean for failure in row.failures]
    notes += [REMARKS[result.method] for result in results if result.method in REMARKS]
    notes += [f"Split '{result.settings.split}': {SPLITS[result.settings.split]}." for result in results]
    notes += [f"Data: {result.origin}." for result in results]
    notes += [f"{note}." for result in results for note in result.notes]
    return list(dict.fromkeys(notes))


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        # An underscore inside a word starts no emphasis, so names stay readable.
        return re.sub(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))

    lines = [f"| {' | '.join(map(escaped, row))} |" for row in (table.header, ["---"] * len(table.header), *table.rows)]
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
}


def latex(table: Table) -> str:
    """A `table` environment that needs the booktabs package."""

    def escaped(text: str) -> str:
        return " ".join(text.split()).translate(str.maketrans(_LATEX))

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in (table.header, *table.rows))
    alignment = "".join("l" if name in ("task", "method", "setting") else "r" for name in table.header)
    caption = escaped(" ".join([f"{table.title}.", *table.notes]))
    body = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join([r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", *body, r"\end{table}", ""])


def summary_csv(results: Sequence[Result]) -> str:
    """The summary as numbers: fractions, with each interval's half-width beside its mean."""
    header = [
        "task",
        "method",
        "setting",
        "split",
        "seeds",
        "failed",
        "accuracy",
        "accuracy_ci95",
        "gain",
        "gain_ci95",
        "published",
        "false_alarms",
        "fault_recall",
    ]
    split = results[0].settings.split
    rows = (
        [
            *(row.task, row.method, variant_text(row.variant), dict(row.variant).get("split", split)),
            *(row.accuracy.seeds if row.accuracy else 0, len(row.failures)),
            *(row.accuracy or (None, None))[:2],
            *(row.gain or (None, None))[:2],
            row.published,
            *(score and score.mean for score in (row.false_alarms, row.fault_recall)),
        ]
        for row in summarise(results)
    )
    return csv_text(header, rows)

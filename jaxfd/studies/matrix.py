"""Methods by tasks, as a paper prints them, and their ranks across the tasks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxfd.io.tables import Table
from jaxfd.runs.record import RunRecord, Variant, variant_text
from jaxfd.runs.scores import percent
from jaxfd.studies import tables
from jaxfd.studies.selection import condition, tuning
from jaxfd.studies.significance import LEVEL, Ranks, holm, ranked, signed_rank_p
from jaxfd.studies.summary import Row, summarise

CEILING = "upper_bound"  # which is no competitor


class Series(NamedTuple):
    """A method with one setting."""

    method: str
    setting: Variant

    def __str__(self) -> str:
        return self.method + (f" ({variant_text(self.setting)})" if self.setting else "")


class Column(NamedTuple):
    task: str
    condition: Variant
    is_mean: bool


class Ranking(NamedTuple):
    series: list[Series]
    accuracies: np.ndarray  # [series, tasks]
    ranks: Ranks


class Matrix:
    def __init__(self, results: Sequence[RunRecord], reference: str) -> None:
        self.results, self.reference, self.rows = results, reference, summarise(results, reference)
        self.cells = {
            (Series(row.method, tuning(row.variant)), Column(row.task, condition(row.variant), row.is_mean)): row
            for row in self.rows
        }
        self.series = list(dict.fromkeys(series for series, _ in self.cells))
        self.columns = list(dict.fromkeys(column for _, column in self.cells))

    def _mean(self, series: Series, column: Column) -> float | None:
        """As the table prints it, so that figures which look equal are so."""
        row = self.cells.get((series, column))
        return round(100 * row.accuracy.mean, 2) if row and row.accuracy and series.method != CEILING else None

    def table(self, notes: Sequence[str] = ()) -> Table:
        rows = [[str(s), *(_cell(self.cells.get((s, column))) for column in self.columns)] for s in self.series]
        bold = set()
        for place, column in enumerate(self.columns, start=1):
            means = {row: mean for row, s in enumerate(self.series) if (mean := self._mean(s, column)) is not None}
            bold |= {(row, place) for row, mean in means.items() if mean == max(means.values())}
        counts = sorted({row.accuracy.seeds for row in self.rows if row.accuracy}) or [0]
        seeds = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else str(counts[0])
        own = [
            f"Percent, over {seeds} seeds; ± is the 95% t interval." if counts[-1] > 1 else "Percent, from one seed."
        ]
        own.append("The best in each column is bold.")
        if any(row.p_value is not None for row in self.rows):
            own.append(
                f"† marks a difference from {self.reference} at p < {LEVEL}, in a paired t-test with Holm's correction "
                "within the column."
            )
        notes = [*own, *notes, *tables.provenance_notes(self.results, self.rows)]
        return Table(
            tables.title_of(self.results), ["method", *map(self._heading, self.columns)], rows, notes, frozenset(bold)
        )

    def _heading(self, column: Column) -> str:
        name = column.task
        if run := next((run for run in self.results if run.task == column.task and not column.is_mean), None):
            sources = "+".join(run.sources)
            dataset, _, target = run.task.partition(f"{sources}_")
            name = f"{dataset.removesuffix('_')} {sources}→{target}".strip()
        return name + (f" ({variant_text(column.condition)})" if column.condition else "")

    def ranking(self) -> Ranking | None:
        """Of the series that have every scored task. None without two of each."""
        tasks = [c for c in self.columns if not c.is_mean and any(self._mean(s, c) is not None for s in self.series)]
        means = {series: [self._mean(series, task) for task in tasks] for series in self.series}
        whole = {series: values for series, values in means.items() if None not in values}
        if len(tasks) < 2 or len(whole) < 2:
            return None
        accuracies = np.array(list(whole.values()))
        return Ranking(list(whole), accuracies, ranked(accuracies))

    def ranks_table(self) -> Table | None:
        if (ranking := self.ranking()) is None:
            return None
        series, accuracies, ranks = ranking
        order, p_values = np.argsort(ranks.means, kind="stable").tolist(), {}
        if len(references := [place for place, one in enumerate(series) if one.method == self.reference]) == 1:
            others = [place for place in order if place != references[0]]
            gaps = (accuracies[others] - accuracies[references[0]]).round(2)
            p_values = dict(zip(others, holm(list(map(signed_rank_p, gaps))), strict=True))
        columns = {
            "method": [str(series[place]) for place in order],
            "mean rank": [f"{ranks.means[place]:.2f}" for place in order],
            "mean accuracy %": [f"{accuracies[place].mean():.2f}" for place in order],
            f"p vs {self.reference}": [tables.p_text(p_values.get(place)) for place in order],
        }
        notes = [
            f"Friedman's test that all rank alike gives p {tables.p_text(ranks.friedman_p)}. "
            f"Nemenyi's critical difference at {LEVEL} is {ranks.critical_difference:.2f} ranks."
        ]
        if p_values:
            notes.append("p is that of Wilcoxon's signed-rank test over the tasks, with Holm's correction.")
        notes.append("These tests take the tasks to be independent, which those of one machine are not.")
        notes += [
            f"{one} lacks a task, and is not ranked."
            for one in self.series
            if one not in series and one.method != CEILING
        ]
        title = f"Ranks across {accuracies.shape[1]} tasks{tables.simulated_mark(self.results)}"
        return tables.table_of(title, columns, notes)


def _cell(row: Row | None) -> str:
    if row is None:
        return ""
    differs = row.p_value is not None and row.p_value < LEVEL
    return (percent(row.accuracy) or ("failed" if row.failures else "")) + ("†" if differs else "")

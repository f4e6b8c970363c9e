"""The summary as a table of text, and as numbers."""

from collections.abc import Mapping, Sequence

from jaxfd.datasets.options import SPLITS
from jaxfd.io.tables import Table, csv_text
from jaxfd.methods.catalogue import SOURCE_ONLY
from jaxfd.runs.record import RunRecord, variant_text
from jaxfd.runs.scores import percent
from jaxfd.studies.summary import Row, summarise

REMARKS = {
    "upper_bound": "upper_bound trains on the target's own labels. It is a ceiling, not a competitor.",
    "msdan": "msdan is our reading of a method the paper does not define: MK-MMD on the merged sources.",
    "maan": "maan is our reading of a method the paper does not define: one discriminator for each source.",
}


def _seeds(row: Row) -> str:
    seeds = row.accuracy.seeds if row.accuracy else 0
    return f"{seeds} ({len(row.failures)} failed)" if row.failures else str(seeds)


def p_text(p_value: float | None) -> str:
    return "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def table_of(title: str, columns: Mapping[str, Sequence[str]], notes: Sequence[str]) -> Table:
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table(title, list(columns), rows, list(dict.fromkeys(notes))).without_empty_columns()


def simulated_mark(results: Sequence[RunRecord]) -> str:
    return " (simulated data)" if any(result.simulated for result in results) else ""


def title_of(results: Sequence[RunRecord]) -> str:
    splits = list(dict.fromkeys(result.split_options.split for result in results))
    return f"Target accuracy at the last step, {' and '.join(splits)} split{simulated_mark(results)}"


def accuracy_columns(rows: Sequence[Row], reference: str) -> dict[str, list[str]]:
    return {
        "task": [row.task for row in rows],
        "method": [row.method for row in rows],
        "setting": [variant_text(row.variant) for row in rows],
        "accuracy %": [percent(row.accuracy) for row in rows],
        f"vs {reference}": [percent(row.gain, "+") for row in rows],
        "p": [p_text(row.p_value) for row in rows],
        "false alarms %": [percent(row.false_alarms) for row in rows],
        "fault recall %": [percent(row.fault_recall) for row in rows],
        "paper": ["" if row.published is None else f"{100 * row.published:.2f}" for row in rows],
        "seeds": [_seeds(row) for row in rows],
    }


def accuracy_table(results: Sequence[RunRecord], reference: str = SOURCE_ONLY) -> Table:
    rows = summarise(results, reference)
    return table_of(title_of(results), accuracy_columns(rows, reference), accuracy_notes(results, rows, reference))


def accuracy_notes(results: Sequence[RunRecord], rows: list[Row], reference: str) -> list[str]:
    margins = [row.accuracy.margin for row in rows if row.accuracy]
    notes = []
    if any(margin is not None for margin in margins):
        repeats = "seeds and folds" if any("fold" in result.varied for result in results) else "seeds"
        notes.append(f"± is the 95% t interval over {repeats}.")
    if None in margins:
        notes.append("One seed gives no interval: ask for more with `seeds`.")
    if any(row.gain for row in rows):
        name = "source-only" if reference == SOURCE_ONLY else reference
        notes.append(f"'vs {reference}' is the difference from {name}, paired by seed, in points.")
    if any(row.p_value is not None for row in rows):
        notes.append("p is that of the paired t-test, with Holm's correction among the rows of one task.")
    if any(result.split_options.healthy_share or result.split_options.absent for result in results):
        notes.append("Only the target's training windows are skewed: its test windows hold every class.")
    if any(row.published for row in rows):
        notes.append("'paper' is Yin et al.'s figure, at 224 pixels and under their own protocol.")
    return notes + provenance_notes(results, rows)


def provenance_notes(results: Sequence[RunRecord], rows: list[Row]) -> list[str]:
    """What no table of these runs may leave out."""
    notes = [f"Not averaged in: {failure}." for row in rows if not row.is_mean for failure in row.failures]
    notes += [REMARKS[result.method] for result in results if result.method in REMARKS]
    notes += [f"Split '{result.split_options.split}': {SPLITS[result.split_options.split]}." for result in results]
    notes += [f"Data: {result.origin}." for result in results]
    notes += [f"{note}." for result in results for note in result.notes]
    return list(dict.fromkeys(notes))


def summary_csv(results: Sequence[RunRecord], reference: str = SOURCE_ONLY) -> str:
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
        "p_holm",
    ]
    split = results[0].split_options.split
    rows = (
        [
            *(row.task, row.method, variant_text(row.variant), dict(row.variant).get("split", split)),
            *(row.accuracy.seeds if row.accuracy else 0, len(row.failures)),
            *(row.accuracy or (None, None))[:2],
            *(row.gain or (None, None))[:2],
            row.published,
            *(score and score.mean for score in (row.false_alarms, row.fault_recall)),
            row.p_value,
        ]
        for row in summarise(results, reference)
    )
    return csv_text(header, rows)

"""Write the accuracy tables of BENCHMARKS.md from the stored rows: `python -m experiments.reproduce.tables`."""

import statistics
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from experiments.pages import write_block
from experiments.reproduce.rows import Rows
from jaxfd.groups import grouped
from jaxfd.io.tables import Table, markdown
from jaxfd.runs.record import OK
from jaxfd.runs.scores import estimate

RESULTS = Path(__file__).parent.parent / "results"
PAGE = RESULTS.parent.parent / "BENCHMARKS.md"

Row = Mapping[str, str]
Scores = dict[tuple[str, str], float]
"""One contender's accuracy in percent, by task and seed."""


class Comparison(NamedTuple):
    title: str
    labels: dict[str, str]  # for each part, a format that names a row's contender from its cells
    reference: str  # the contender that the others are paired with
    method: str | None = None  # if the parts' other methods are left out


COMPARISONS = {
    "noisy labels": Comparison("At 2 dB", {"noisy_da": "{method}", "noisy_rivals": "{method}"}, "noisy_da"),
    "precision": Comparison(
        "noisy_da by precision", {"noisy_da": "float32", "noisy_da_bfloat16": "bfloat16"}, "float32", "noisy_da"
    ),
}


def interval(values: list[float], sign: str = "") -> str:
    if not (found := estimate(values)):
        return ""
    return f"{found.mean:{sign}.2f}" + ("" if found.margin is None else f" ± {found.margin:.2f}")


def seed_means(scores: Scores, tasks: list[str]) -> list[float]:
    """Each seed's mean over the tasks. A seed that lacks one is left out, so that every mean is of the same tasks."""
    whole = [seed for seed in sorted({seed for _, seed in scores}) if all((task, seed) in scores for task in tasks)]
    return [statistics.fmean(scores[task, seed] for task in tasks) for seed in whole]


def paired(scores: Scores, reference: Scores) -> Scores:
    return {key: scores[key] - reference[key] for key in scores.keys() & reference.keys()}


def _scores(rows: Iterable[Row]) -> Scores:
    return {(row["task"], row["seed"]): 100 * float(row["accuracy"]) for row in rows if row["status"] == OK}


def _table(comparison: Comparison, rows: list[Row]) -> Table:
    """Of one device's rows. Each contender is a column."""
    contenders = {label: _scores(own) for label, own in grouped(rows, lambda row: row["label"]).items()}
    tasks, reference = sorted({row["task"] for row in rows}), contenders.get(comparison.reference, {})
    columns = [
        [
            *(interval(seed_means(scores, [task])) for task in tasks),
            interval(seed_means(scores, tasks)),
            "" if scores is reference else interval(seed_means(paired(scores, reference), tasks), "+"),
            str(len(seed_means(scores, tasks))),
        ]
        for scores in contenders.values()
    ]
    names = [*tasks, "mean", f"less {comparison.reference}", "seeds in the mean"]
    failures = [
        f"{row['task']} {row['label']} seed {row['seed']}: {row['status']}" for row in rows if row["status"] != OK
    ]
    title = f"{comparison.title} ({rows[0]['device']}, jax {', '.join(sorted({row['jax'] for row in rows}))})"
    return Table(title, ["task", *contenders], [list(line) for line in zip(names, *columns, strict=True)], failures)


def block(comparison: Comparison, results: Path = RESULTS) -> str:
    """A table for each kind of device that has rows."""
    rows: list[Row] = [
        row | {"label": label.format(**row)}
        for part, label in comparison.labels.items()
        for row in Rows(results / part).by_key.values()
        if comparison.method in (None, row["method"])
    ]
    by_device = grouped(rows, lambda row: row["device"])
    return "\n\n".join(markdown(_table(comparison, own)).strip() for own in by_device.values())


if __name__ == "__main__":
    for name, comparison in COMPARISONS.items():
        write_block(PAGE, name, block(comparison))

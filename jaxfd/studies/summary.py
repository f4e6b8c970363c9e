"""Results gathered over seeds: means, intervals, and paired differences from a reference method."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jaxfd.datasets.skew import healthy_class
from jaxfd.groups import grouped
from jaxfd.methods.catalogue import SOURCE_ONLY
from jaxfd.runs.record import OK, RunRecord, Variant
from jaxfd.runs.scores import Estimate, estimate, false_alarms, fault_recall, seed_means
from jaxfd.studies.published import published_accuracy
from jaxfd.studies.significance import holm, paired_p


@dataclasses.dataclass(frozen=True)
class Row:
    """One method and variant, on one task or averaged over a dataset's tasks."""

    task: str
    method: str
    variant: Variant
    accuracy: Estimate | None
    gain: Estimate | None  # over the reference, seed by seed
    false_alarms: Estimate | None  # this and the next only for a target that was made mostly healthy
    fault_recall: Estimate | None
    published: float | None
    failures: list[str]
    is_mean: bool = False
    p_value: float | None = None  # of the gain; in a summary, with Holm's correction among the rows of its task


def _score(result: RunRecord) -> float | None:
    return result.accuracy if result.status == OK else None


def _health_score(score: Callable[[np.ndarray, int], float | None], run: RunRecord) -> float | None:
    if not run.split_options.healthy_share or _score(run) is None:
        return None
    return score(np.array(run.confusion), run.classes.index(healthy_class(run.classes, run.split_options)))


def _test_of(result: RunRecord) -> tuple[Any, ...]:
    return result.split_options, *map(result.value, ("window", "snr_db", "fifth_bearing"))


def _by_seed(runs: list[RunRecord], value: Callable[[RunRecord], float | None]) -> list[float]:
    return list(seed_means({(run.task, (run.seed, run.fold)): value(run) for run in runs}).values())


def summarise(results: Sequence[RunRecord], reference: str = SOURCE_ONLY) -> list[Row]:
    """A row for each task, method and variant, then their means over each dataset's tasks."""
    baselines = grouped((r for r in results if r.method == reference), lambda r: (r.task, r.seed, r.fold))

    def gain(run: RunRecord) -> float | None:
        """Against the reference's run on the same test windows that shares the most varied settings."""
        matches = [
            other
            for other in baselines.get((run.task, run.seed, run.fold), [])
            if other is not run and set(other.variant) <= set(run.variant) and _test_of(other) == _test_of(run)
        ]
        mine, theirs = _score(run), _score(max(matches, key=lambda r: len(r.varied))) if matches else None
        return None if mine is None or theirs is None else mine - theirs

    def row(task: str, runs: list[RunRecord], is_mean: bool = False) -> Row:
        figures = [published_accuracy(run) for run in {run.task: run for run in runs}.values()]
        published = None if None in figures else float(np.mean(np.array(figures)))
        failures = [f"{r.task} {r.method} seed {r.seed}: {r.status}" for r in runs if r.status != OK]
        gains = _by_seed(runs, gain)
        return Row(
            task=task,
            method=runs[0].method,
            variant=runs[0].variant,
            accuracy=estimate(_by_seed(runs, _score)),
            gain=estimate(gains),
            false_alarms=estimate(_by_seed(runs, functools.partial(_health_score, false_alarms))),
            fault_recall=estimate(_by_seed(runs, functools.partial(_health_score, fault_recall))),
            published=published,
            failures=failures,
            is_mean=is_mean,
            p_value=paired_p(gains),
        )

    rows = [row(key[0], runs) for key, runs in grouped(results, lambda r: (r.task, r.method, r.variant)).items()]
    for key, runs in grouped(results, lambda r: (r.dataset, len(r.sources), r.method, r.variant)).items():
        if (count := len({run.task for run in runs})) > 1:
            dataset, sources = key[:2]
            name = f"mean of {count} {dataset}" + (f" ({sources} sources)" if sources > 1 else "")
            rows.append(row(name, runs, is_mean=True))
    return _corrected(rows)


def _corrected(rows: list[Row]) -> list[Row]:
    tested = {place: row.p_value for place, row in enumerate(rows) if row.p_value is not None}
    for family in grouped(tested, lambda place: rows[place].task).values():
        for place, adjusted in zip(family, holm([tested[place] for place in family]), strict=True):
            rows[place] = dataclasses.replace(rows[place], p_value=adjusted)
    return rows

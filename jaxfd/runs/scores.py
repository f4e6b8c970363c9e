"""Scores of one run, and intervals over seeds."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxfd.groups import grouped


def confusion(labels: np.ndarray, predictions: np.ndarray, classes: int) -> np.ndarray:
    """Counts `[true, predicted]` of the windows whose label is known, that is, not negative."""
    known = labels >= 0
    return np.bincount(labels[known] * classes + predictions[known], minlength=classes**2).reshape(classes, classes)


def accuracy(counts: np.ndarray) -> float | None:
    return float(np.trace(counts) / counts.sum()) if counts.any() else None


def macro_f1(counts: np.ndarray) -> float | None:
    """The mean F1 over the classes that occur or are predicted."""
    mentions = counts.sum(0) + counts.sum(1)
    return float(np.mean(2 * np.diag(counts)[mentions > 0] / mentions[mentions > 0])) if counts.any() else None


def false_alarms(counts: np.ndarray, healthy: int) -> float | None:
    """The share of healthy windows that are given any fault."""
    return float(1 - counts[healthy, healthy] / counts[healthy].sum()) if counts[healthy].any() else None


def fault_recall(counts: np.ndarray, healthy: int) -> float | None:
    """The share of faulty windows that are given their own fault."""
    faulty = np.delete(counts, healthy, axis=0).sum()
    return float((np.trace(counts) - counts[healthy, healthy]) / faulty) if faulty else None


class Estimate(NamedTuple):
    mean: float
    margin: float | None  # half the 95% t interval; None from a single value
    seeds: int


def estimate(values: Sequence[float]) -> Estimate | None:
    """The mean of one value for each seed, with its interval.

    >>> [round(number, 2) for number in estimate([90, 92, 94])]
    [92.0, 4.97, 3]
    """
    if len(values) < 2:
        return Estimate(values[0], None, 1) if values else None
    from scipy.special import stdtrit

    margin = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))
    return Estimate(float(np.mean(values)), float(margin), len(values))


def percent(value: Estimate | None, sign: str = "") -> str:
    if value is None:
        return ""
    return f"{100 * value.mean:{sign}z.2f}" + ("" if value.margin is None else f" ± {100 * value.margin:.2f}")


def seed_means(scores: Mapping[tuple[str, Hashable], float | None]) -> dict[Hashable, float]:
    """From scores by task and seed, each seed's mean over the tasks. A seed that lacks a task is left out."""
    tasks = {task for task, _ in scores}
    scored = {key: score for key, score in scores.items() if score is not None}
    by_seed = grouped(scored, lambda key: key[1])
    return {
        seed: float(np.mean([scored[key] for key in keys])) for seed, keys in by_seed.items() if len(keys) == len(tasks)
    }

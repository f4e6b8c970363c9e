"""Choose among a method's varied settings on each task: by a label-free score, or by the target's own labels."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jaxfd.groups import grouped
from jaxfd.runs.label_free import HIGHER_IS_BETTER
from jaxfd.runs.record import OK, RunRecord, Variant

ORACLE = "oracle"
# These pose the problem. Choosing among them would only find the easiest.
CONDITIONS = ("snr_db", "split", "healthy_share", "healthy", "absent", "fifth_bearing", "test_windows_per_class")

type Place = tuple[str, str, Variant]  # a task, a method and a condition


def condition(variant: Variant) -> Variant:
    return tuple(item for item in variant if item[0] in CONDITIONS)


def tuning(variant: Variant) -> Variant:
    return tuple(item for item in variant if item[0] not in CONDITIONS)


class Choice(NamedTuple):
    setting: Variant
    runs: list[RunRecord]  # of that setting, with only their conditions left as varied
    among: int  # settings
    tied: bool  # whether another scored just the same


def _merit(score: str) -> Callable[[RunRecord], float | None]:
    def merit(run: RunRecord) -> float | None:
        value = run.accuracy if score == ORACLE else run.label_free.get(score)
        if value is None or run.status != OK:
            return None
        return value if HIGHER_IS_BETTER.get(score, True) else -value

    return merit


def choices(results: Sequence[RunRecord], score: str) -> dict[Place, Choice]:
    """One setting serves all of a task's seeds. A place is left out if it has several settings and none is scored."""
    by_place = grouped(results, lambda run: (run.task, run.method, condition(run.variant)))
    found = {place: _choice(runs, _merit(score)) for place, runs in by_place.items()}
    return {place: choice for place, choice in found.items() if choice}


def _choice(runs: list[RunRecord], merit: Callable[[RunRecord], float | None]) -> Choice | None:
    """The best mean over the seeds that all share. A setting with a run that failed, or has no score, cannot win."""
    settings = grouped(runs, lambda run: tuning(run.variant))
    merits = {setting: {(run.seed, run.fold): merit(run) for run in own} for setting, own in settings.items()}
    scored = {setting: by_seed for setting, by_seed in merits.items() if None not in by_seed.values()}
    shared = sorted(set.intersection(*map(set, scored.values()))) if scored else []
    if len(settings) > 1 and not shared:
        return None
    means = {setting: np.mean(np.array([by_seed[seed] for seed in shared])) for setting, by_seed in scored.items()}
    best = [setting for setting in settings if not means or means.get(setting) == max(means.values())]
    kept = [
        dataclasses.replace(run, varied=[name for name in run.varied if name in (*CONDITIONS, "fold")])
        for run in settings[best[0]]
    ]
    return Choice(best[0], kept, len(settings), len(best) > 1)


def chosen_runs(found: dict[Place, Choice]) -> list[RunRecord]:
    return [run for choice in found.values() for run in choice.runs]


def losses_to_the_oracle(results: Sequence[RunRecord], score: str) -> dict[Place, float]:
    """The accuracy that each choice gives up, wherever there was one to make."""
    oracle = choices(results, ORACLE)

    def accuracy(choice: Choice) -> dict[tuple[int, int], float]:
        return {(run.seed, run.fold): run.accuracy for run in choice.runs if run.accuracy is not None}

    losses = {}
    for place, choice in choices(results, score).items():
        if choice.among > 1 and place in oracle:
            best, ours = accuracy(oracle[place]), accuracy(choice)
            losses[place] = float(np.mean([best[seed] - ours[seed] for seed in sorted(best.keys() & ours.keys())]))
    return losses

"""Split a task's recordings and cut them into windows. Only a skewed study reads the target's labels."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from jaxfd.data.recording import Recording
from jaxfd.data.skew import skewed_counts
from jaxfd.data.speeds import turns_in
from jaxfd.data.store import Corpus
from jaxfd.data.tasks import Task
from jaxfd.errors import InputError
from jaxfd.settings import Settings

TRAIN_SHARE, FOLDS, HELD_OUT_BEARINGS = 0.7, 5, 0.4
UNKNOWN = -1  # the label of a window whose class is not given, or is not among the sources'


class Windows(NamedTuple):
    values: np.ndarray  # [rows, time]
    labels: np.ndarray  # [rows]
    turns: np.ndarray  # [rows], each window's length in shaft turns

    def rows(self, chosen: np.ndarray | slice) -> "Windows":
        return Windows(*(part[chosen] for part in self))


@dataclasses.dataclass(frozen=True)
class TaskWindows:
    sources: list[Windows]
    target: Windows  # for training, shuffled; only the upper bound is given its labels
    test: Windows  # of the target


def spans(length: int, settings: Settings) -> tuple[list[range], list[range]]:
    """The samples of a recording that training may use, and those that testing may."""
    if settings.split in ("random", "none"):
        return [range(length)], [range(length)]
    if settings.fold:
        start, stop = (length * fold // FOLDS for fold in (settings.fold - 1, settings.fold))
    else:
        start, stop = int(length * TRAIN_SHARE), length
    return [range(start), range(stop, length)], [range(start, stop)]


def room(recording: Recording, settings: Settings) -> int:
    """The longest window that both sides of a recording's split can hold."""
    return min(max(map(len, side)) for side in spans(len(recording.signal), settings))


def _starts(recording: Recording, allowed: list[range], window: int, count: int) -> np.ndarray:
    """`count` starts, evenly spread over all those whose window lies within one allowed span."""
    starts = np.array([max(len(span) - window + 1, 0) for span in allowed])
    if not starts.any():
        raise InputError(
            f"{recording.name} has {len(recording.signal):,} samples, which leaves no window of {window:,} "
            "on one side of the split: use a longer recording or a smaller --window"
        )
    ranks = np.linspace(0, starts.sum() - 1, count).astype(int)
    piece = np.searchsorted(starts.cumsum(), ranks, side="right")
    return np.array([span.start for span in allowed])[piece] + ranks - (starts.cumsum() - starts)[piece]


def _shares(total: int, among: int) -> np.ndarray:
    """`total` in nearly equal shares. No recording goes without a window."""
    return np.diff(np.arange(among + 1) * max(total, among) // max(among, 1))


def _cut(
    recordings: Sequence[Recording], counts: Sequence[np.ndarray], corpus: Corpus, settings: Settings, rng: Generator
) -> tuple[Windows, Windows]:
    """Training and test windows. `counts` holds how many of the one, and of the other, each recording gives."""
    nothing = Windows(np.zeros((0, settings.window), np.float32), np.zeros(0, np.int32), np.zeros(0, np.float32))
    sides = [nothing], [nothing]
    for recording, *wanted in zip(recordings, *counts, strict=True):
        allowed = spans(len(recording.signal), settings)
        if settings.split == "random":
            starts = np.split(rng.permutation(_starts(recording, allowed[0], settings.window, sum(wanted))), wanted[:1])
        else:
            starts = [_starts(recording, side, settings.window, n) for side, n in zip(allowed, wanted, strict=True)]
        label = corpus.classes.index(recording.label) if recording.label in corpus.classes else UNKNOWN
        turns = turns_in(settings, recording.sample_rate, recording.rpm)
        for side, chosen in zip(sides, starts, strict=True):
            values = np.lib.stride_tricks.sliding_window_view(recording.signal, settings.window)[chosen]
            side.append(Windows(values, np.full(len(chosen), label, np.int32), np.full(len(chosen), turns, np.float32)))
    return joined(sides[0]), joined(sides[1])


def joined(parts: Sequence[Windows]) -> Windows:
    return Windows(*map(np.concatenate, zip(*parts, strict=True)))


def _source_bearings(recordings: Sequence[Recording], rng: Generator) -> set[str]:
    """Most of each class's bearings, drawn afresh for each seed. The target gets the others."""
    kept: set[str] = set()
    for label in sorted({recording.label for recording in recordings}):
        bearings = sorted({recording.bearing for recording in recordings if recording.label == label})
        if len(bearings) < 2 or "" in bearings:
            raise InputError(
                f"--split bearing needs two or more named bearings of each class, and {label} does not have them: "
                "use pu15, sim, or a manifest with a bearing column"
            )
        kept |= set(rng.permutation(bearings)[max(round(HELD_OUT_BEARINGS * len(bearings)), 1) :])
    return kept


def task_windows(corpus: Corpus, task: Task, settings: Settings, seed: int) -> TaskWindows:
    """Sources are balanced by class. The target is shared equally among its recordings, whatever they hold."""
    rng = np.random.default_rng(seed)
    sources = [[recording for recording in corpus.of(domain) if recording.label] for domain in task.sources]
    target = corpus.of(task.target)
    if settings.split == "bearing":
        kept = _source_bearings([recording for source in sources for recording in source], rng)
        sources = [[recording for recording in source if recording.bearing in kept] for source in sources]
        target = [recording for recording in target if recording.bearing not in kept]
        if not (target and all(sources)):
            raise InputError(f"--split bearing leaves a domain of {task.name} empty: they must share their bearings")

    def equal(recordings: list[Recording], classes: int) -> list[np.ndarray]:
        totals = settings.windows_per_class, settings.test_windows_per_class
        return [_shares(classes * total, len(recordings)) for total in totals]

    def balanced(source: list[Recording]) -> Windows:
        groups = ([recording for recording in source if recording.label == label] for label in corpus.classes)
        return joined([_cut(group, equal(group, 1), corpus, settings, rng)[0] for group in groups])

    labelled, counts = [balanced(source) for source in sources], equal(target, len(corpus.classes))
    if settings.healthy_share or settings.absent:
        counts[0] = skewed_counts([recording.label for recording in target], corpus.classes, settings)
    train, test = _cut(target, counts, corpus, settings, rng)
    # In the recordings' order, a row's place would give its class away.
    return TaskWindows(labelled, train.rows(rng.permutation(len(train.values))), test)

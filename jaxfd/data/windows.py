"""Split a task's recordings and cut them into windows. The target's labels decide nothing about training."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxfd.data.recording import Recording
from jaxfd.data.store import Corpus
from jaxfd.data.tasks import Task
from jaxfd.errors import InputError
from jaxfd.settings import Settings

TRAIN_SHARE, FOLDS, HELD_OUT_BEARINGS = 0.7, 5, 0.4
UNKNOWN = -1  # the label of a window whose class is not given, or is not among the sources'


class Windows(NamedTuple):
    values: np.ndarray  # [rows, time]
    labels: np.ndarray  # [rows]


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


def _starts(recording: Recording, allowed: list[range], window: int, count: int) -> np.ndarray:
    """`count` starts, evenly spread over all those whose window lies within one allowed span."""
    room = np.array([max(len(span) - window + 1, 0) for span in allowed])
    if not room.any():
        raise InputError(
            f"{recording.name} has {len(recording.signal):,} samples, which leaves no window of {window:,} "
            "on one side of the split: use a longer recording or a smaller --window"
        )
    ranks = np.linspace(0, room.sum() - 1, count).astype(int)
    piece = np.searchsorted(room.cumsum(), ranks, side="right")
    return np.array([span.start for span in allowed])[piece] + ranks - (room.cumsum() - room)[piece]


def _shares(total: int, among: int) -> np.ndarray:
    """`total` in nearly equal shares. No recording goes without a window."""
    return np.diff(np.arange(among + 1) * max(total, among) // among)


def _cut(
    recordings: Sequence[Recording], per: int, classes: Sequence[str], settings: Settings, rng: np.random.Generator
) -> tuple[Windows, Windows]:
    """Training and test windows for `per` classes' worth, shared equally among the recordings."""
    if not recordings:
        nothing = Windows(np.zeros((0, settings.window), np.float32), np.zeros(0, np.int32))
        return nothing, nothing
    sides: tuple[list[Windows], list[Windows]] = [], []
    totals = settings.windows_per_class, settings.test_windows_per_class
    for recording, *counts in zip(
        recordings, *(_shares(per * total, len(recordings)) for total in totals), strict=True
    ):
        allowed = spans(len(recording.signal), settings)
        if settings.split == "random":
            starts = np.split(rng.permutation(_starts(recording, allowed[0], settings.window, sum(counts))), counts[:1])
        else:
            starts = [_starts(recording, side, settings.window, n) for side, n in zip(allowed, counts, strict=True)]
        label = classes.index(recording.label) if recording.label in classes else UNKNOWN
        for side, chosen in zip(sides, starts, strict=True):
            values = np.lib.stride_tricks.sliding_window_view(recording.signal, settings.window)[chosen]
            side.append(Windows(values, np.full(len(chosen), label, np.int32)))
    return joined(sides[0]), joined(sides[1])


def joined(parts: Sequence[Windows]) -> Windows:
    return Windows(*map(np.concatenate, zip(*parts, strict=True)))


def _source_bearings(recordings: Sequence[Recording], rng: np.random.Generator) -> set[str]:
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

    def balanced(source: list[Recording]) -> Windows:
        groups = ([recording for recording in source if recording.label == label] for label in corpus.classes)
        return joined([_cut(group, 1, corpus.classes, settings, rng)[0] for group in groups])

    labelled = [balanced(source) for source in sources]
    train, test = _cut(target, len(corpus.classes), corpus.classes, settings, rng)
    order = rng.permutation(len(train.values))  # in the recordings' order, a row's place would give its class away
    return TaskWindows(labelled, Windows(train.values[order], train.labels[order]), test)

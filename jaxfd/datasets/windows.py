"""Split a task's recordings and cut them into windows. Only a skewed study reads the target's labels."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from jaxfd.datasets.options import SplitOptions
from jaxfd.datasets.recording import Corpus, Recording
from jaxfd.datasets.skew import skewed_counts
from jaxfd.datasets.tasks import Task
from jaxfd.errors import InputError
from jaxfd.frontends.base import FrontEnd
from jaxfd.frontends.windows import Windows

TRAIN_SHARE, FOLDS, HELD_OUT_BEARINGS = 0.7, 5, 0.4
UNKNOWN = -1  # the label of a window whose class is not given, or is not among the sources'


class Labelled(NamedTuple):
    windows: Windows
    labels: np.ndarray  # [rows]

    def rows(self, chosen: np.ndarray | slice) -> Labelled:
        return Labelled(self.windows.rows(chosen), self.labels[chosen])


@dataclasses.dataclass(frozen=True)
class TaskWindows:
    sources: list[Labelled]
    target: Labelled  # for training, shuffled; only the upper bound is given its labels
    test: Labelled  # of the target
    unseen: Labelled  # of the sources, from their test spans; none if there is no split


def spans(length: int, options: SplitOptions) -> tuple[list[range], list[range]]:
    """The samples of a recording that training may use, and those that testing may."""
    if options.split in ("random", "none"):
        return [range(length)], [range(length)]
    if options.fold:
        start, stop = (length * fold // FOLDS for fold in (options.fold - 1, options.fold))
    else:
        start, stop = int(length * TRAIN_SHARE), length
    return [range(start), range(stop, length)], [range(start, stop)]


def room(recording: Recording, options: SplitOptions) -> int:
    """The longest window that both sides of a recording's split can hold."""
    return min(max(map(len, side)) for side in spans(len(recording.signal), options))


def _taken(recording: Recording, allowed: list[range], front_end: FrontEnd, count: int) -> np.ndarray:
    """`count` windows, evenly spread over all those that lie within one allowed span."""
    signal, window, longest = recording.signal, front_end.window, max(allowed, key=len)
    if len(longest) < front_end.least_room:
        raise InputError(
            f"{recording.name} has {len(signal):,} samples, which leaves no window of {window:,} "
            "on one side of the split: use a longer recording or a smaller `window`"
        )
    if len(longest) < window:  # it is repeated, so that the other recordings keep their window
        signal = np.resize(signal[longest.start : longest.stop], len(longest) + window)
        allowed = [range(len(signal))]
    starts = np.array([max(len(span) - window + 1, 0) for span in allowed])
    ranks = np.linspace(0, starts.sum() - 1, count).astype(int)
    piece = np.searchsorted(starts.cumsum(), ranks, side="right")
    chosen = np.array([span.start for span in allowed])[piece] + ranks - (starts.cumsum() - starts)[piece]
    return np.lib.stride_tricks.sliding_window_view(signal, window)[chosen]


def _shares(total: int, among: int) -> np.ndarray:
    """`total` in nearly equal shares. No recording goes without a window."""
    return np.diff(np.arange(among + 1) * max(total, among) // max(among, 1))


def _cut(
    recordings: Sequence[Recording],
    counts: Sequence[np.ndarray],
    classes: Sequence[str],
    front_end: FrontEnd,
    options: SplitOptions,
    rng: Generator,
) -> tuple[Labelled, Labelled]:
    """Training and test windows. `counts` holds how many of the one, and of the other, each recording gives."""
    nothing = Labelled(Windows.of(np.zeros((0, front_end.window), np.float32)), np.zeros(0, np.int32))
    sides = [nothing], [nothing]
    for recording, *wanted in zip(recordings, *counts, strict=True):
        allowed = spans(len(recording.signal), options)
        if options.split == "random":
            taken = np.split(rng.permutation(_taken(recording, allowed[0], front_end, sum(wanted))), wanted[:1])
        else:
            taken = [_taken(recording, side, front_end, n) for side, n in zip(allowed, wanted, strict=True)]
        label = classes.index(recording.label) if recording.label in classes else UNKNOWN
        for side, values in zip(sides, taken, strict=True):
            windows = Windows.of(values, recording.sample_rate, recording.rpm, recording.bearing, recording.orders)
            side.append(Labelled(windows, np.full(len(values), label, np.int32)))
    return joined(sides[0]), joined(sides[1])


def joined(parts: Sequence[Labelled]) -> Labelled:
    return Labelled(Windows.joined([part.windows for part in parts]), np.concatenate([part.labels for part in parts]))


def _source_bearings(recordings: Sequence[Recording], rng: Generator) -> set[str]:
    """Most of each class's bearings, drawn afresh for each seed. The target gets the others."""
    kept: set[str] = set()
    for label in sorted({recording.label for recording in recordings}):
        bearings = sorted({recording.bearing for recording in recordings if recording.label == label})
        if len(bearings) < 2 or "" in bearings:
            raise InputError(
                f"`split` bearing needs two or more named bearings of each class, and {label} does not have them: "
                "use pu15, sim, or a manifest with a bearing column"
            )
        kept |= set(rng.permutation(bearings)[max(round(HELD_OUT_BEARINGS * len(bearings)), 1) :])
    return kept


def task_windows(corpus: Corpus, task: Task, front_end: FrontEnd, options: SplitOptions, seed: int) -> TaskWindows:
    """Sources are balanced by class. The target is shared equally among its recordings, whatever they hold."""
    rng = np.random.default_rng(seed)
    sources = [
        [recording for recording in corpus.of(domain) if recording.label and recording.teaches]
        for domain in task.sources
    ]
    target = corpus.of(task.target)
    if options.split == "bearing":
        kept = _source_bearings([recording for source in sources for recording in source], rng)
        sources = [[recording for recording in source if recording.bearing in kept] for source in sources]
        target = [recording for recording in target if recording.bearing not in kept]
        if not (target and all(sources)):
            raise InputError(f"`split` bearing leaves a domain of {task.name} empty: they must share their bearings")

    def equal(recordings: list[Recording], classes: int) -> list[np.ndarray]:
        totals = options.windows_per_class, options.test_windows_per_class
        return [_shares(classes * total, len(recordings)) for total in totals]

    def balanced(source: list[Recording]) -> tuple[Labelled, Labelled]:
        groups = ([recording for recording in source if recording.label == label] for label in corpus.classes)
        cuts = [_cut(group, equal(group, 1), corpus.classes, front_end, options, rng) for group in groups]
        return joined([train for train, _ in cuts]), joined([test for _, test in cuts])

    labelled, held_out = zip(*map(balanced, sources), strict=True)
    unseen = joined(held_out).rows(slice(0 if options.split == "none" else None))
    counts = equal(target, len(corpus.classes))
    if options.healthy_share or options.absent:
        counts[0] = skewed_counts([recording.label for recording in target], corpus.classes, options)
    train, test = _cut(target, counts, corpus.classes, front_end, options, rng)
    # In the recordings' order, a row's place would give its class away.
    return TaskWindows(list(labelled), train.rows(rng.permutation(len(train.labels))), test, unseen)

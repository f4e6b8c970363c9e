"""Score a trained classifier on the target's test windows, and gather what is kept of a finished run."""

import dataclasses
from typing import NamedTuple

import numpy as np

from jaxfd.datasets.windows import TaskWindows, joined
from jaxfd.frontends.windows import Windows
from jaxfd.groups import evenly
from jaxfd.runs import scores
from jaxfd.runs.label_free import Outputs, label_free_scores
from jaxfd.runs.record import OK, RunRecord
from jaxfd.runs.run import Run
from jaxfd.runs.trained import Trained, Weights, stored_weights
from jaxfd.training.trainer import Stream

KEPT_FEATURES = 256  # windows of each domain whose features are kept for the report
KEPT_SAMPLES = 2048  # of one window of each class, likewise
CURVE_WINDOWS = 256  # of the test windows, for the points of a learning curve before its last
MOST_SCORED = 1024  # windows of each domain that the label-free scores use


class Finished(NamedTuple):
    """A run that has ended. If it diverged, it has no arrays."""

    record: RunRecord
    weights: Weights
    samples: dict[str, np.ndarray]  # for figures and verdicts


def diverged(record: RunRecord) -> Finished:
    return Finished(dataclasses.replace(record, status=f"diverged by step {record.steps}"), {}, {})


def _outputs_of_each(trained: Trained, first: np.ndarray, second: np.ndarray) -> tuple[Outputs, Outputs]:
    """In one call, since either may have no rows."""
    probs, features = trained.outputs(np.concatenate([first, second]))
    count = len(first)
    return Outputs(probs[:count], features[:count]), Outputs(probs[count:], features[count:])


class Scorer:
    """Holds the target's labels. Nothing it computes goes back into training."""

    def __init__(self, run: Run, windows: TaskWindows) -> None:
        source, self.run = joined(windows.sources), run
        self.classes, self.labels = len(run.record.classes), windows.test.labels
        self.examples = source.rows(np.unique(source.labels, return_index=True)[1])
        kept = source.rows(evenly(len(source.labels), KEPT_FEATURES))
        self.source, self.source_labels = run.front_end.rows(kept.windows), kept.labels
        self.test = self._noisy_rows(Stream.TEST_NOISE, windows.test.windows)
        self.unseen = windows.unseen.rows(evenly(len(windows.unseen.labels), MOST_SCORED))
        self.unlabelled = windows.target.windows.rows(slice(MOST_SCORED))

    def _noisy_rows(self, stream: Stream, windows: Windows) -> np.ndarray:
        return self.run.front_end.test_rows(self.run.key(stream), windows) if len(windows.values) else self.source[:0]

    def _label_free(self, trained: Trained, source: Outputs, test: Outputs) -> dict[str, float]:
        """From the target's training windows, so that a choice never sees the test's. With no split they are alike."""
        if not len(self.unseen.labels):
            target = Outputs(*(part[evenly(len(part), MOST_SCORED)] for part in test))
            return label_free_scores(source, target, source, self.unseen.labels)
        rows = self.run.front_end.rows(self.unseen.windows), self._noisy_rows(Stream.TARGET_NOISE, self.unlabelled)
        unseen, target = _outputs_of_each(trained, *rows)
        if not all(np.isfinite(part).all() for part in (*source, *unseen, *target)):
            return {}
        return label_free_scores(source, target, unseen, self.unseen.labels)

    def accuracy(self, trained: Trained) -> float | None:
        if not len(known := np.flatnonzero(self.labels >= 0)):
            return None
        some = known[evenly(len(known), CURVE_WINDOWS)]
        probs, _ = trained.outputs(self.test[some])
        right = probs.argmax(1) == self.labels[some]
        return float(right.mean())

    def finish(self, record: RunRecord, trained: Trained) -> Finished:
        source, test = _outputs_of_each(trained, self.source, self.test)
        if not (np.isfinite(source.probs).all() and np.isfinite(test.probs).all()):
            return diverged(record)
        kept, front_end = evenly(len(self.test), KEPT_FEATURES), self.run.front_end
        samples = {
            "source_features": source.features.astype(np.float32),
            "source_labels": self.source_labels,
            "target_features": test.features[kept].astype(np.float32),
            "target_labels": self.labels[kept],
            "windows": self.examples.windows.values[:, :KEPT_SAMPLES],
            "window_labels": self.examples.labels,
            **self.run.reference_arrays(),
        }
        if front_end.uses_rpm:
            halves: list[np.ndarray] = [self.source[::2], self.test[kept[::2]]]
            samples["reference_rows"] = np.concatenate(halves).astype(np.float16)
        counts = scores.confusion(self.labels, test.probs.argmax(1), self.classes)
        label_free = self._label_free(trained, source, test)
        accuracy, macro_f1 = scores.accuracy(counts), scores.macro_f1(counts)
        scored = dataclasses.replace(
            record, status=OK, accuracy=accuracy, macro_f1=macro_f1, confusion=counts.tolist(), label_free=label_free
        )
        return Finished(scored, stored_weights(record, trained), samples)

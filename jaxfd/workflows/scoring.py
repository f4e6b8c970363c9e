"""Score a trained classifier on the target's test windows, and store the finished run."""

import dataclasses
import functools

import numpy as np

from jaxfd.data.store import Corpus
from jaxfd.data.windows import TaskWindows, joined
from jaxfd.evaluation import novelty, scores
from jaxfd.evaluation.results import OK, Result
from jaxfd.training.run import Stream, stream_key
from jaxfd.training.trained import Trained
from jaxfd.transforms.noise import with_noise
from jaxfd.workflows.folder import RunFolder
from jaxfd.workflows.plan import Run

KEPT_FEATURES = 256  # windows of each domain whose features are stored for the report


@functools.lru_cache(maxsize=1)
def _familiar(corpus: Corpus, window: int) -> np.ndarray:
    return novelty.profiles(corpus.recordings, window)


class Scorer:
    """Holds the target's labels. Nothing it computes goes back into training."""

    def __init__(self, run: Run, windows: TaskWindows) -> None:
        record, self.run = run.record, run
        self.classes, self.source, self.labels = len(record.classes), joined(windows.sources), windows.test.labels
        key = stream_key(record.seed, Stream.TEST_NOISE)
        self.test = np.asarray(with_noise(key, windows.test.values, record.settings.snr_db))

    def accuracy(self, trained: Trained) -> float | None:
        if not (self.labels >= 0).any():
            return None
        return scores.accuracy(scores.confusion(self.labels, trained.outputs(self.test)[0].argmax(1), self.classes))

    def finish(self, record: Result, trained: Trained, folder: RunFolder) -> Result:
        """Store the weights and what the report needs, and return the record with its scores."""
        rows = np.linspace(0, len(self.source.labels) - 1, min(KEPT_FEATURES, len(self.source.labels))).astype(int)
        probs, features = trained.outputs(np.concatenate([self.source.values[rows], self.test]))
        if not np.isfinite(probs).all():
            return dataclasses.replace(record, status=f"diverged by step {record.steps}")
        kept = np.linspace(0, len(self.test) - 1, min(KEPT_FEATURES, len(self.test))).astype(int)
        present, firsts = np.unique(self.source.labels, return_index=True)
        samples = {
            "source_features": features[: len(rows)].astype(np.float32),
            "source_labels": self.source.labels[rows],
            "target_features": features[len(rows) :][kept].astype(np.float32),
            "target_labels": self.labels[kept],
            "windows": self.source.values[firsts],
            "window_labels": present,
            "familiar": _familiar(self.run.corpus, record.settings.window),
        }
        folder.write_arrays(record, "weights", trained.weights)
        folder.write_arrays(record, "samples", samples)
        counts = scores.confusion(self.labels, probs[len(rows) :].argmax(1), self.classes)
        accuracy, macro_f1 = scores.accuracy(counts), scores.macro_f1(counts)
        return dataclasses.replace(record, status=OK, accuracy=accuracy, macro_f1=macro_f1, confusion=counts.tolist())

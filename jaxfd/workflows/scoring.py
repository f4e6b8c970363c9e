"""Score a trained classifier on the target's test windows, and store the finished run."""

import dataclasses
import functools
import math

import numpy as np

from jaxfd.data.store import Corpus
from jaxfd.data.windows import TaskWindows, joined
from jaxfd.evaluation import novelty, scores
from jaxfd.evaluation.results import OK, Result
from jaxfd.training.front_end import network_input
from jaxfd.training.run import Stream, stream_key
from jaxfd.training.trained import Trained
from jaxfd.transforms.noise import with_noise
from jaxfd.workflows.folder import RunFolder
from jaxfd.workflows.plan import Run

KEPT_FEATURES = 256  # windows of each domain whose features are stored for the report
KEPT_SAMPLES = 2048  # of one window of each class, likewise


@functools.lru_cache(maxsize=1)
def _familiar(corpus: Corpus, window: int) -> np.ndarray:
    return novelty.profiles(corpus.recordings, window)


def _spread(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(KEPT_FEATURES, count)).astype(int)


class Scorer:
    """Holds the target's labels. Nothing it computes goes back into training."""

    def __init__(self, run: Run, windows: TaskWindows) -> None:
        record, self.run = run.record, run
        source, test = joined(windows.sources), windows.test.values
        self.classes, self.labels = len(record.classes), windows.test.labels
        self.examples = source.rows(np.unique(source.labels, return_index=True)[1])
        self.source = source.rows(_spread(len(source.labels)))
        if math.isfinite(record.settings.snr_db):
            test = np.asarray(with_noise(stream_key(record.seed, Stream.TEST_NOISE), test, record.settings.snr_db))
        both = np.concatenate([self.source.values, test]), np.concatenate([self.source.turns, windows.test.turns])
        self.inputs = network_input(record.settings, *both)
        self.test = self.inputs[len(self.source.labels) :]

    def accuracy(self, trained: Trained) -> float | None:
        if not (self.labels >= 0).any():
            return None
        return scores.accuracy(scores.confusion(self.labels, trained.outputs(self.test)[0].argmax(1), self.classes))

    def finish(self, record: Result, trained: Trained, folder: RunFolder) -> Result:
        """Store the weights and what the report needs, and return the record with its scores."""
        probs, features = trained.outputs(self.inputs)
        if not np.isfinite(probs).all():
            return dataclasses.replace(record, status=f"diverged by step {record.steps}")
        first, kept = len(self.source.labels), _spread(len(self.test))
        samples = {
            "source_features": features[:first].astype(np.float32),
            "source_labels": self.source.labels,
            "target_features": features[first:][kept].astype(np.float32),
            "target_labels": self.labels[kept],
            "windows": self.examples.values[:, :KEPT_SAMPLES],
            "window_labels": self.examples.labels,
            "familiar": _familiar(self.run.corpus, record.settings.window),
        }
        if record.settings.encoding == "orders":
            samples["rhythms"] = np.concatenate([self.inputs[:first:2], self.test[kept[::2]]]).astype(np.float16)
        folder.write_arrays(record, "weights", trained.weights)
        folder.write_arrays(record, "samples", samples)
        counts = scores.confusion(self.labels, probs[first:].argmax(1), self.classes)
        accuracy, macro_f1 = scores.accuracy(counts), scores.macro_f1(counts)
        return dataclasses.replace(record, status=OK, accuracy=accuracy, macro_f1=macro_f1, confusion=counts.tolist())

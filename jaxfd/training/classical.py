"""Fit a classical method to the same `Problem` that the networks get."""

import dataclasses
import functools
from typing import Any

import numpy as np

from jaxfd.methods.classical.svm import Classical, fitted_svm
from jaxfd.settings import Settings
from jaxfd.training.problem import Problem
from jaxfd.training.run import Stream, stream_key
from jaxfd.training.trained import Weights
from jaxfd.transforms.noise import with_noise
from jaxfd.transforms.statistics import window_features


@dataclasses.dataclass(frozen=True)
class TrainedClassical:
    """The weights hold the mapped source rows, and the SVM is solved again from them: nothing is pickled."""

    settings: Settings
    classes: int
    weights: Weights

    @functools.cached_property
    def svm(self) -> Any:
        return fitted_svm(self.weights["rows"], self.weights["labels"], self.settings)

    def outputs(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An SVM has no probabilities, so each window gives all its weight to its predicted class."""
        features = (window_features(windows) - self.weights["mean"]) @ self.weights["projection"]
        return np.eye(self.classes, dtype=np.float32)[self.svm.predict(features)], features


def fit_classical(method: Classical, settings: Settings, problem: Problem, classes: int, seed: int) -> TrainedClassical:
    windows, labels = problem.merged()
    source = window_features(np.asarray(with_noise(stream_key(seed, Stream.SOURCE_NOISE), windows, settings.source_snr_db)))
    target = source[:0]
    if method.adapts:
        target = window_features(np.asarray(with_noise(stream_key(seed, Stream.TARGET_NOISE), problem.target, settings.snr_db)))
    pooled = np.concatenate([source, target])
    mean, spread = pooled.mean(0), np.where(pooled.std(0) > 1e-9, pooled.std(0), 1)
    projection = method.projection((source - mean) / spread, labels, (target - mean) / spread, settings) / spread[:, None]
    weights = {"mean": mean, "projection": projection, "rows": (source - mean) @ projection, "labels": labels}
    return TrainedClassical(settings, classes, weights)

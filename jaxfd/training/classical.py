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


def _features(windows: np.ndarray, settings: Settings) -> np.ndarray:
    return window_features(windows, settings.amplitude == "keep")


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
        features = (_features(windows, self.settings) - self.weights["mean"]) @ self.weights["projection"]
        return np.eye(self.classes, dtype=np.float32)[self.svm.predict(features)], features


def fit_classical(method: Classical, settings: Settings, problem: Problem, classes: int, seed: int) -> TrainedClassical:
    def features(windows: np.ndarray, stream: Stream, snr_db: float) -> np.ndarray:
        return _features(np.asarray(with_noise(stream_key(seed, stream), windows, snr_db)), settings)

    windows, labels = problem.merged()
    source = features(windows, Stream.SOURCE_NOISE, settings.source_snr_db)
    target = features(problem.target, Stream.TARGET_NOISE, settings.snr_db) if method.adapts else source[:0]
    pooled = np.concatenate([source, target])
    mean, spread = pooled.mean(0), np.where(pooled.std(0) > 1e-9, pooled.std(0), 1)
    projection = (
        method.projection((source - mean) / spread, labels, (target - mean) / spread, settings) / spread[:, None]
    )
    weights = {"mean": mean, "projection": projection, "rows": (source - mean) @ projection, "labels": labels}
    return TrainedClassical(settings, classes, weights)

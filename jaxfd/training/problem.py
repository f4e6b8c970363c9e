"""All that training is given. There is no field for target labels, so they cannot reach it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np


class Problem(NamedTuple):
    """Raw windows. Sources of unequal size are padded to one, and `counts` says how many rows are real."""

    source: Any  # [sources, rows, time]
    labels: Any  # [sources, rows]
    counts: Any  # [sources]
    target: Any  # [rows, time], in random order; no rows if the method does not adapt

    @classmethod
    def of(cls, sources: Sequence[tuple[np.ndarray, np.ndarray]], target: np.ndarray) -> Self:
        """From each source's windows and labels."""
        counts = np.array([len(labels) for _, labels in sources], np.int32)
        windows = np.zeros((len(sources), counts.max(), target.shape[1]), np.float32)
        labels = np.zeros(windows.shape[:2], np.int32)
        for place, (count, source) in enumerate(zip(counts, sources, strict=True)):
            windows[place, :count], labels[place, :count] = source
        return cls(windows, labels, counts, target.astype(np.float32))

    def merged(self) -> tuple[np.ndarray, np.ndarray]:
        """The windows and labels of all the sources together."""
        real = np.arange(self.labels.shape[1]) < self.counts[:, None]
        return self.source[real], self.labels[real]

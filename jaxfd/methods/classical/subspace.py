"""TCA (Pan et al., 2011), JDA (Long et al., 2013) and BDA (Wang et al., 2017): one eigenproblem, three weightings."""

import numpy as np

from jaxfd.methods.classical.svm import Classical, fitted_svm
from jaxfd.settings import Settings


def aligned_directions(rows: np.ndarray, gaps: np.ndarray, ridge: float, count: int) -> np.ndarray:
    """The `count` smallest solutions of `(X M X' + ridge I) a = phi X H X' a`, scaled to unit variance.

    Each term of `M` is an outer product, so `X M X'` is `gaps' gaps` for differences of means `gaps[terms, features]`,
    and no rows x rows array is needed. `H` centres, and is divided here by the number of rows.
    """
    from scipy.linalg import eigh

    # Solved for 1 / phi, since the variance may be singular and the other side never is.
    variance = np.atleast_2d(np.cov(rows, rowvar=False, bias=True))
    values, vectors = eigh(variance, gaps.T @ gaps + ridge * np.eye(rows.shape[1]))
    kept = np.flatnonzero(values > 1e-9 * values[-1])[::-1][:count]
    return vectors[:, kept] / np.sqrt(values[kept]) if kept.size else np.zeros((rows.shape[1], 1))


def class_gaps(source: np.ndarray, labels: np.ndarray, target: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """The difference of means in each class that has been guessed at least once."""
    return np.stack([source[labels == c].mean(0) - target[guesses == c].mean(0) for c in np.unique(guesses)])


class TCA(Classical):
    """Keep the variance while bringing the two means together."""

    def weights(self, settings: Settings) -> tuple[float, float]:
        """Of the marginal term, and of the classes' terms."""
        return 1, 0

    def projection(self, source: np.ndarray, labels: np.ndarray, target: np.ndarray, settings: Settings) -> np.ndarray:
        rows, gap = np.concatenate([source, target]), (source.mean(0) - target.mean(0))[None]
        marginal, conditional = np.sqrt(self.weights(settings))
        directions = aligned_directions(rows, gap, settings.ridge, settings.components)
        for _ in range(settings.rounds if conditional else 0):
            guesses = fitted_svm(source @ directions, labels, settings).predict(target @ directions)
            gaps = np.concatenate([marginal * gap, conditional * class_gaps(source, labels, target, guesses)])
            directions = aligned_directions(rows, gaps, settings.ridge, settings.components)
        return directions


class JDA(TCA):
    """Also bring together each class's means, by the target's pseudo-labels."""

    def weights(self, settings: Settings) -> tuple[float, float]:
        return 1, 1


class BDA(TCA):
    """JDA with a balance between the two kinds of term."""

    def weights(self, settings: Settings) -> tuple[float, float]:
        return 1 - settings.balance, settings.balance

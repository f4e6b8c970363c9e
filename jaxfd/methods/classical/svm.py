"""The SVM: a method of its own, and the classifier of all the classical methods."""

from typing import Any

import numpy as np

from jaxfd.methods.base import Method
from jaxfd.settings import Settings


def fitted_svm(rows: np.ndarray, labels: np.ndarray, settings: Settings) -> Any:
    from sklearn.svm import SVC  # slow to import

    return SVC(C=settings.svm_cost, kernel="rbf", gamma="scale").fit(rows, labels)


class Classical(Method):
    """Find a linear map of the standardised features. An RBF SVM is then trained on the mapped source."""

    def projection(self, source: np.ndarray, labels: np.ndarray, target: np.ndarray, settings: Settings) -> np.ndarray:
        """`[features, dim]`, from source and target rows `[rows, features]`."""
        raise NotImplementedError


class SVM(Classical):
    """No adaptation."""

    adapts = False

    def projection(self, source: np.ndarray, labels: np.ndarray, target: np.ndarray, settings: Settings) -> np.ndarray:
        return np.eye(source.shape[1])

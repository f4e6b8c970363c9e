"""`jaxfd.Classifier`: `train` as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import flax.linen as nn
import jax
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from jaxfd.errors import InputError, warn
from jaxfd.frontends.base import FrontEnd
from jaxfd.frontends.windows import Windows
from jaxfd.identity import Static
from jaxfd.methods.base import Method, with_options
from jaxfd.nn.catalogue import network_of
from jaxfd.options import built
from jaxfd.training.arrays import checked_seeds, train
from jaxfd.training.optimisers import Scheduled
from jaxfd.training.options import ADAM_RATE
from jaxfd.training.outputs import outputs
from jaxfd.training.program import one_run
from jaxfd.training.trainer import trainable

TARGET = -1


def _marks_target(labels: np.ndarray) -> np.ndarray:
    return np.array([label == TARGET or label == str(TARGET) for label in labels.tolist()], bool)


class Classifier(ClassifierMixin, BaseEstimator):
    """A network that learns from the labelled rows, and adapts to those whose label is -1.

    The rows are not scaled, so put a scaler before it in a `Pipeline`. Its `score` passes over the rows labelled -1:
    `GridSearchCV` then chooses by accuracy on source rows that training did not see, and never by a target label.

    Args:
        network: a name such as `"mlp"` or `"wdcnn"`, or any Linen module from `[batch, ...]` to features.
        method: a name, or a `jaxfd.methods.Method`. With no target rows, one that adapts becomes source-only.
        method_options: that method's own, by name.
        adapt_weight: the weight of its penalties. By default 1, unless the method has its own.
        steps: updates by Adam, whose rate rises and then falls to 0.
        batch: rows of each domain in a step.
        learning_rate: the highest rate.
        weight_decay: an L2 penalty, added to each gradient.
        seeds: how many networks to train. Their probabilities are averaged.
        front_end: noise, shifts or an encoding, from `jaxfd.front_end`.
        random_state: the first seed, or a NumPy generator to draw it from.
    """

    def __init__(
        self,
        network: nn.Module | str = "mlp",
        *,
        method: str | Method = "mkmmd",
        method_options: Mapping[str, Any] | None = None,
        adapt_weight: float | None = None,
        steps: int = 500,
        batch: int = 32,
        learning_rate: float = ADAM_RATE,
        weight_decay: float = 0.0,
        seeds: int = 1,
        front_end: FrontEnd | None = None,
        random_state: Any = 0,
    ) -> None:
        self.network, self.front_end = network, front_end
        self.method, self.method_options, self.adapt_weight = method, method_options, adapt_weight
        self.steps, self.batch, self.learning_rate, self.weight_decay = steps, batch, learning_rate, weight_decay
        self.seeds, self.random_state = seeds, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_domain: ArrayLike | None = None) -> Self:
        """As in skada, `sample_domain` may number the sources from 0; a negative one marks a target row too, whose
        label is then never read."""
        rows, labels = validate_data(self, X, y, dtype=np.float32, allow_nd=True)
        domains = np.zeros(len(rows), int) if sample_domain is None else column_or_1d(sample_domain)
        check_consistent_length(rows, domains)
        self.minus_one_is_a_class_ = sample_domain is None and set(labels.tolist()) == {TARGET, 1}
        if self.minus_one_is_a_class_:
            warn("the only labels are -1 and 1, so -1 is taken for a class and not for the mark of a target row")
        is_target = self._unlabelled(labels) | (domains < 0)
        known = np.array(labels[~is_target].tolist())
        check_classification_targets(known)
        classes, numbers = np.unique(known, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"training needs two or more classes, and the source rows have {len(classes)} class")

        method = with_options(trainable(self.method), self.method_options or {})
        if method.adapts and not is_target.any():
            warn("no row has the label -1, so there is no target to adapt to, and this is a plain classifier")
            method = trainable(Method.source_only)
        rates = {"optimiser": "adam", "learning_rate": self.learning_rate, "weight_decay": self.weight_decay}
        weight: dict[str, Any] = {} if self.adapt_weight is None else {"adapt_weight": self.adapt_weight}
        runs = train(
            self.network,
            rows[~is_target],
            numbers,
            rows[is_target],
            method=method,
            optimiser=built(Scheduled, rates),
            seeds=self._seeds(),
            domains=domains[~is_target],
            front_end=self.front_end,
            steps=self.steps,
            batch=self.batch,
            **weight,
        )
        if runs.diverged.all():
            raise InputError("every seed diverged: lower `learning_rate` or `adapt_weight`, or scale the rows")
        self.variables_ = [one_run(runs.state.variables(), int(slot)) for slot in np.flatnonzero(~runs.diverged)]
        self.classes_, self.row_shape_, self.heads_ = classes, rows.shape[1:], runs.trainer.network.value.heads
        return self

    def _unlabelled(self, labels: np.ndarray) -> np.ndarray:
        return _marks_target(labels) & (not self.minus_one_is_a_class_)

    def _seeds(self) -> list[int]:
        state = self.random_state
        first = state if isinstance(state, int | np.integer) else check_random_state(state).randint(2**31)
        return [int(first) + seed for seed in checked_seeds(self.seeds)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """`[rows, classes]`, in the order of `classes_`."""
        check_is_fitted(self, "classes_")
        rows = validate_data(self, X, dtype=np.float32, allow_nd=True, reset=False)
        if rows.shape[1:] != self.row_shape_:
            raise InputError(f"rows must have the shape {self.row_shape_}, not {rows.shape[1:]}")
        front_end = self.front_end or FrontEnd()
        rows = front_end.rows(Windows.of(rows))
        shape = jax.eval_shape(front_end.encoded, rows).shape[1:]
        network = Static(network_of(self.network, shape, len(self.classes_), self.heads_))
        probs = np.mean([outputs(network, front_end, one, rows)[0] for one in self.variables_], axis=0, dtype=float)
        return probs / probs.sum(1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        chosen = self.predict_proba(X).argmax(1)
        return self.classes_[chosen]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the rows that have a label."""
        predictions, labels = self.predict(X), column_or_1d(y)
        weights = np.ones(len(labels)) if sample_weight is None else column_or_1d(sample_weight)
        check_consistent_length(predictions, labels, weights)
        if not (known := ~self._unlabelled(labels)).any():
            raise InputError("every row's label is -1, so there is nothing to score: shuffle or stratify the folds")
        return float(np.average(predictions[known] == labels[known], weights=weights[known]))

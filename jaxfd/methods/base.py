"""What a method is given, and what it declares."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array


class Survey(NamedTuple):
    """All the training windows at once, as the network takes them."""

    source: Array  # [rows, ...], of this step's head
    source_labels: Array  # [rows, classes], one-hot; a row of zeros is padding
    target: Array  # [rows, ...]
    target_probs: Array  # [rows, classes], as the network stands
    batch_rows: Array  # [batch], the rows of `target` that this step drew


class View(NamedTuple):
    """One step's batch, as a method sees it. Features are those of this step's head."""

    source_features: Array  # [batch, dim]
    source_labels: Array  # [batch]
    target_features: Array  # [batch, dim]
    target_probs: Array  # [heads, batch, classes]
    head: Array  # which head this step's source trains
    params: Any  # the method's own parameters, from `Method.init`
    survey: Callable[[], Survey]  # a call costs a pass over the whole target


@dataclasses.dataclass(frozen=True)
class Method:
    """A way to train the network: the source cross-entropy, plus whatever `penalties` returns.

    Runs of methods that compare equal share one compiled program, so `defaults` and `pinned` are not compared.
    """

    defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict, compare=False, kw_only=True)
    """Settings that this method prefers, unless the user gives others."""
    pinned: Mapping[str, Any] = dataclasses.field(default_factory=dict, compare=False, kw_only=True)
    """Settings that define this method, whatever the user gives."""

    paper: ClassVar[str] = "noisy_da"
    """Whose settings `jaxfd fit` starts from."""
    source_only: ClassVar[str] = "cnn"
    """The method that `jaxfd fit` trains instead when there is no target."""
    adapts: ClassVar[bool] = True
    """If not, training is given no target window at all, and `penalties` is never called."""
    head_per_source: ClassVar[bool] = False
    """If not, the sources are merged into one."""
    trains_on_target_labels: ClassVar[bool] = False
    """Only for the upper bound: the labelled target takes the place of the sources."""

    def init(self, key: Array, heads: int, dim: int) -> Any:
        """The method's own parameters, trained with the network's."""
        return {}

    def penalties(self, view: View, weight: Array) -> dict[str, Array]:
        """Named scalars to add to the loss. `weight` is the ramped `adapt_weight`; the method applies it."""
        return {}


def ramp(progress: Array) -> Array:
    """`2 / (1 + exp(-10 p)) - 1`: from 0 at the first step to nearly 1, so early features are not aligned."""
    return jnp.tanh(5 * progress)

"""A shared trunk, and a branch with a classifier for each head."""

from collections.abc import Callable
from typing import Any, cast

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

type Edit = Callable[[int, Array], Array]
"""Changes the feature maps `[batch, positions, channel]` that come out of a trunk's numbered stage."""


class Network(nn.Module):
    """Inputs `[domains, batch, ...]` to features and logits, each `[heads, domains, batch, ...]`."""

    trunk: nn.Module
    classes: int
    heads: int = 1
    branch: Callable[..., nn.Module] | None = None  # makes one head's own layers, given their `name`
    dropout: float = 0.0
    training_dtype: str | None = None  # of the convolutions. Weights, statistics, features and the loss stay float32.
    holds_scale: bool = False  # whether batch norm keeps the features from shrinking
    starts_from_data: bool = False  # whether its first variables depend on the values of the source's rows
    all_products: bool = False  # whether it is known to have no plain convolution

    @nn.compact
    def __call__(self, inputs: Array, train: bool = False, edit: Edit | None = None) -> tuple[Array, Array]:
        inputs = inputs.astype(self.training_dtype) if train and self.training_dtype else inputs
        shared = self.trunk(inputs, train, edit)
        features, logits = [], []
        for head in range(self.heads):
            features.append(self.branch(name=f"branch{head}")(shared, train) if self.branch else shared)
            dropped = nn.Dropout(self.dropout, deterministic=not train)(features[-1])
            logits.append(nn.Dense(self.classes, name=f"classifier{head}")(dropped))
        return jnp.stack(features), jnp.stack(logits)

    @nn.nowrap
    def outputs(self, variables: Any, inputs: Array) -> tuple[Array, Array]:
        """For inputs `[batch, ...]`: the mean of the heads' softmax, and the heads' features side by side."""
        features, logits = cast(tuple[Array, Array], self.apply(variables, inputs[None]))
        return nn.softmax(logits[:, 0]).mean(0), jnp.concatenate(list(features[:, 0]), axis=-1)

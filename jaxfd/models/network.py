"""An encoding, a shared trunk, and a branch with a classifier for each head."""

from typing import Any, cast

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxfd.models.cnn import CNN, Dense
from jaxfd.models.resnet import Branch, ResNet18
from jaxfd.settings import Settings
from jaxfd.transforms.encodings import encoded


class Network(nn.Module):
    """Raw windows `[domains, batch, time]` to features and logits, each `[heads, domains, batch, ...]`.

    Domains pass batch norm separately, and the running statistics follow the last one.
    """

    settings: Settings
    heads: int
    classes: int

    @nn.compact
    def __call__(self, windows: Array, train: bool = False) -> tuple[Array, Array]:
        settings = self.settings
        trunk: nn.Module
        if settings.network == "resnet18":
            trunk = ResNet18(name="trunk")
        elif settings.network == "cnn":
            trunk = CNN(settings.filters, settings.filter_length, settings.depth, name="trunk")
        else:
            trunk = Dense(settings.dense, layers=3, name="trunk")
        shared = trunk(encoded(windows, settings.encoding, settings.image_size, settings.amplitude == "keep"), train)

        features, logits = [], []
        for head in range(self.heads):
            name = f"branch{head}"
            branch = Branch(name=name) if settings.network == "resnet18" else Dense(settings.dense, 1, name=name)
            features.append(branch(shared, train))
            dropped = nn.Dropout(settings.dropout, deterministic=not train)(features[-1])
            logits.append(nn.Dense(self.classes, name=f"classifier{head}")(dropped))
        return jnp.stack(features), jnp.stack(logits)

    @nn.nowrap
    def outputs(self, variables: Any, windows: Array) -> tuple[Array, Array]:
        """For windows `[batch, time]`: the mean of the heads' softmax, and the heads' features side by side."""
        features, logits = cast(tuple[Array, Array], self.apply(variables, windows[None]))
        return nn.softmax(logits[:, 0]).mean(0), jnp.concatenate(list(features[:, 0]), axis=-1)

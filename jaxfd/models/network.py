"""An encoding, a shared trunk, and a branch with a classifier for each head."""

from typing import Any, cast

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxfd.models.cnn import CNN, KERNEL_INIT, Centred, Dense
from jaxfd.models.conv2d import plain_conv, product_conv
from jaxfd.models.products import on_cpu
from jaxfd.models.resnet import Branch, ResNet18
from jaxfd.settings import Settings
from jaxfd.transforms.encodings import encoded

LARGEST_PRODUCT_IMAGE = 64  # on a GPU, in pixels; larger images go to cuDNN
# A short training leaves much of its random start in the weights, and that part responds to any change of condition.
SMALL_INIT = nn.initializers.variance_scaling(0.1, "fan_in", "normal")


class Network(nn.Module):
    """Raw windows `[domains, batch, time]` to features and logits, each `[heads, domains, batch, ...]`.

    Domains pass batch norm separately, and the running statistics follow the last one.
    """

    settings: Settings
    heads: int
    classes: int

    @property
    def all_products(self) -> bool:
        """Whether every convolution is made of matrix products, which stay fast under `vmap`."""
        return on_cpu() or self.settings.network != "resnet18" or self.settings.image_size <= LARGEST_PRODUCT_IMAGE

    @nn.compact
    def __call__(self, windows: Array, train: bool = False) -> tuple[Array, Array]:
        settings, conv = self.settings, product_conv if self.all_products else plain_conv
        trunk: nn.Module
        if settings.network == "resnet18":
            trunk = ResNet18(conv, name="trunk")
        elif settings.network == "cnn":
            trunk = CNN(settings.filters, settings.filter_length, settings.depth, name="trunk")
        elif settings.network == "shallow":
            trunk = Centred(name="trunk")
        else:
            trunk = Dense(settings.dense, layers=3, name="trunk")
        inputs = encoded(windows, settings.encoding, settings.image_size, settings.amplitude == "keep")
        # The convolutions follow their input's type. Weights, statistics, features and the loss stay float32.
        halved = settings.precision == "bfloat16" or (settings.precision == "auto" and not on_cpu())
        shared = trunk(
            inputs.astype("bfloat16") if train and halved and isinstance(trunk, CNN | ResNet18) else inputs, train
        )

        features, logits = [], []
        for head in range(self.heads):
            name, start = f"branch{head}", SMALL_INIT if settings.network == "shallow" else KERNEL_INIT
            branch = (
                Branch(conv, name=name)
                if settings.network == "resnet18"
                else Dense(settings.dense, 1, start, name=name)
            )
            features.append(branch(shared, train))
            dropped = nn.Dropout(settings.dropout, deterministic=not train)(features[-1])
            logits.append(nn.Dense(self.classes, name=f"classifier{head}")(dropped))
        return jnp.stack(features), jnp.stack(logits)

    @nn.nowrap
    def outputs(self, variables: Any, windows: Array) -> tuple[Array, Array]:
        """For windows `[batch, time]`: the mean of the heads' softmax, and the heads' features side by side."""
        features, logits = cast(tuple[Array, Array], self.apply(variables, windows[None]))
        return nn.softmax(logits[:, 0]).mean(0), jnp.concatenate(list(features[:, 0]), axis=-1)

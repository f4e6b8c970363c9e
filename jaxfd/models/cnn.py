"""The networks for signals: the noisy-label paper's 1-D CNN, and dense layers."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxfd.models.conv1d import Blocked

PARTS = 1
KERNEL_INIT = nn.initializers.he_normal()  # Flax's default shrinks the signal at each ReLU


class BlockConv(nn.Module):
    """`nn.Conv` with 'SAME' padding and the same parameters, on the blocked layout."""

    filters: int
    taps: int

    @nn.compact
    def __call__(self, signal: Blocked) -> Blocked:
        kernel = self.param("kernel", KERNEL_INIT, (self.taps, signal.values.shape[1], self.filters))
        bias = self.param("bias", nn.initializers.zeros, (self.filters,))
        return signal.conv(kernel.astype(signal.values.dtype), bias.astype(signal.values.dtype))


class CNN(nn.Module):
    """`depth` stacks of two convolutions and a max-pool: `[domains, batch, time]` to `[domains, batch, dim]`."""

    filters: int
    taps: int
    depth: int

    @nn.compact
    def __call__(self, windows: Array, train: bool) -> Array:
        layers = [BlockConv(self.filters, self.taps, name=f"conv{layer}") for layer in range(2 * self.depth)]

        def features(rows: Array) -> Array:
            signal = Blocked.of(rows[..., None], self.taps, self.depth)
            for first, second in zip(layers[::2], layers[1::2], strict=True):
                signal = second(first(signal).relu()).relu_pool()
            return signal.signals()

        parts = jnp.array_split(windows.reshape(-1, windows.shape[-1]), PARTS if train else 1)
        return jnp.concatenate([features(part) for part in parts]).reshape(*windows.shape[:-1], -1)


class Dense(nn.Module):
    """`layers` dense layers with ReLU."""

    units: int
    layers: int
    kernel_init: nn.initializers.Initializer = KERNEL_INIT

    @nn.compact
    def __call__(self, features: Array, train: bool) -> Array:
        for layer in range(self.layers):
            features = nn.relu(nn.Dense(self.units, kernel_init=self.kernel_init, name=f"dense{layer}")(features))
        return features


class Centred(nn.Module):
    """Takes away the mean of the rows that it was initialised on."""

    @nn.compact
    def __call__(self, features: Array, train: bool) -> Array:
        return features - self.variable("batch_stats", "mean", features.mean, (0, 1)).value

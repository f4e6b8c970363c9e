"""Batch norm that keeps the source and the target apart within one pass."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxfd.backend import on_cpu

EPSILON = 1e-5
MOMENTUM = 0.9


def _mean(values: Array) -> Array:
    """Over the pixels and the batch of `[pixels, domains, batch, channel]`."""
    return values.mean(0, keepdims=True).mean(2, keepdims=True) if on_cpu() else values.mean((0, 2), keepdims=True)


@jax.custom_vjp
@jax.jit  # layers of one shape are then traced once
def _normalised(values: Array, scale: Array, bias: Array) -> tuple[Array, Array, Array]:
    """The result, and the mean and variance it used. Those two carry no gradient of their own."""
    wide = values.astype(scale.dtype)
    mean = _mean(wide)
    variance = jnp.maximum(_mean(wide * wide) - mean * mean, 0)  # so that one pass gives both
    return ((wide - mean) * (scale * jax.lax.rsqrt(variance + EPSILON)) + bias).astype(values.dtype), mean, variance


def _forward(values: Array, scale: Array, bias: Array) -> tuple[tuple[Array, Array, Array], tuple[Array, ...]]:
    result, mean, variance = _normalised(values, scale, bias)
    return (result, mean, variance), (values, scale, mean, jax.lax.rsqrt(variance + EPSILON))


@jax.jit
def _backward(kept: tuple[Array, ...], gradients: tuple[Array, ...]) -> tuple[Array, Array, Array]:
    """The closed form needs two sums over the map, where differentiating each step needs four."""
    values, scale, mean, inverse_spread = kept
    gradient, unit = gradients[0].astype(scale.dtype), (values - mean) * inverse_spread
    level, slope = _mean(gradient), _mean(gradient * unit)
    count = values.shape[0] * values.shape[2]
    to_values = (gradient - level - unit * slope) * (scale * inverse_spread)
    return to_values.astype(values.dtype), count * slope.sum((0, 1, 2)), count * level.sum((0, 1, 2))


_normalised.defvjp(_forward, _backward)


class DomainNorm(nn.Module):
    """Batch norm of `[height, width, domains * batch, channel]`, with each domain's own statistics.

    The running statistics follow the last domain: the target, when there is one. Its windows are then
    normalised in prediction as they were in training.
    """

    domains: int

    @nn.compact
    def __call__(self, maps: Array, train: bool) -> Array:
        channels = maps.shape[-1]
        scale = self.param("scale", nn.initializers.ones, (channels,))
        bias = self.param("bias", nn.initializers.zeros, (channels,))
        mean = self.variable("batch_stats", "mean", jnp.zeros, channels)
        variance = self.variable("batch_stats", "var", jnp.ones, channels)
        if not train:
            return (maps - mean.value) * (scale * jax.lax.rsqrt(variance.value + EPSILON)) + bias
        by_domain = maps.reshape(-1, self.domains, maps.shape[2] // self.domains, channels)
        result, *statistics = _normalised(by_domain, scale, bias)
        for running, seen in zip((mean, variance), statistics, strict=True):
            running.value = MOMENTUM * running.value + (1 - MOMENTUM) * seen[0, -1, 0]
        return result.reshape(maps.shape)

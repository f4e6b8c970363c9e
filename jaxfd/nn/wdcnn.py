"""WDCNN, the 1-D CNN with a wide first kernel (Zhang et al., 2017). Maps are `[time, batch, channel]`."""

from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxfd.nn.network import Edit
from jaxfd.nn.norm import DomainNorm

LAYERS = ((16, 64, 16), (32, 3, 1), (64, 3, 1), (64, 3, 1), (64, 3, 1))  # filters, taps and stride
UNITS = 100


class Forms(NamedTuple):
    """How the convolutions and the pool are computed. Every form takes the same parameters."""

    conv: Callable[[Array, Array, int, str], Array]  # with `kernel[taps, in, out]`, a stride, and 'SAME' or 'VALID'
    relu_pool: Callable[[Array], Array]  # of an even number of positions


def plain_conv(maps: Array, kernel: Array, stride: int, padding: str) -> Array:
    return jax.lax.conv_general_dilated(maps, kernel, (stride,), padding, dimension_numbers=("WNC", "WIO", "WNC"))


def plain_relu_pool(maps: Array) -> Array:
    return nn.relu(jnp.where(maps[::2] >= maps[1::2], maps[::2], maps[1::2]))


PLAIN = Forms(plain_conv, plain_relu_pool)


def _normalised(maps: Array, train: bool, name: str) -> Array:
    """Source and target share their statistics, so that a method's gain is not that of AdaBN."""
    return DomainNorm(1, name=name)(maps.reshape(-1, 1, 1, maps.shape[-1]), train).reshape(maps.shape)


class WDCNN(nn.Module):
    """Windows `[domains, batch, time]` to `[domains, batch, 100]`. The paper's windows have 2,048 samples."""

    forms: Forms = PLAIN

    @nn.compact
    def __call__(self, windows: Array, train: bool, edit: Edit | None = None) -> Array:
        maps = windows.reshape(-1, windows.shape[-1]).T[..., None]
        for layer, (filters, taps, stride) in enumerate(LAYERS):
            kernel = self.param(f"kernel{layer}", nn.initializers.he_uniform(), (taps, maps.shape[-1], filters))
            unpadded = layer == len(LAYERS) - 1 and len(maps) > taps  # as in the paper, unless the window is too short
            maps = self.forms.conv(maps, kernel.astype(maps.dtype), stride, "VALID" if unpadded else "SAME")
            maps = _normalised(maps, train, f"norm{layer}")
            maps = self.forms.relu_pool(maps[: len(maps) // 2 * 2]) if len(maps) > 1 else nn.relu(maps)
            if edit:
                maps = edit(layer, maps.transpose(1, 0, 2)).transpose(1, 0, 2)
        flat = maps.transpose(1, 0, 2).reshape(maps.shape[1], -1).astype(jnp.result_type(maps, jnp.float32))
        features = nn.Dense(UNITS, use_bias=False, name="dense")(flat)
        return nn.relu(_normalised(features, train, "dense_norm")).reshape(*windows.shape[:-1], UNITS)

"""ResNet-18 on grey images, and MKDCAN's branch. Maps are `[height, width, domains, batch, channel]`."""

from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax
from jax import Array

from jaxfd.nn.network import Edit
from jaxfd.nn.norm import DomainNorm

STAGE_CHANNELS = (64, 128, 256, 512)
BRANCH_CHANNELS = 256

type Conv = Callable[[Array, Array, int], Array]
"""Correlate maps `[height, width, batch, channel]` with `kernel[side, side, in, out]` at some stride."""


class Forms(NamedTuple):
    """How the convolutions and the pool are computed. Every form takes the same parameters."""

    conv: Conv
    pool: Callable[[Array], Array]


def plain_conv(maps: Array, kernel: Array, stride: int) -> Array:
    padding = [(len(kernel) // 2,) * 2] * 2
    return jax.lax.conv_general_dilated(
        maps, kernel, (stride,) * 2, padding, dimension_numbers=("HWNC", "HWIO", "HWNC")
    )


def plain_pool(maps: Array) -> Array:
    """The largest of each 3 x 3 patch, at stride 2."""
    return nn.max_pool(maps.transpose(2, 0, 1, 3), (3, 3), (2, 2), [(1, 1), (1, 1)]).transpose(1, 2, 0, 3)


PLAIN = Forms(plain_conv, plain_pool)


def _one_batch(maps: Array) -> Array:
    return maps.reshape(*maps.shape[:2], -1, maps.shape[-1])


def _by_domain(maps: Array, domains: int) -> Array:
    return maps.reshape(*maps.shape[:2], domains, -1, maps.shape[-1])


class ConvNorm(nn.Module):
    """A convolution with no bias, then batch norm."""

    conv: Conv
    filters: int
    taps: int
    stride: int = 1

    @nn.compact
    def __call__(self, maps: Array, train: bool) -> Array:
        domains, shape = maps.shape[2], (self.taps, self.taps, maps.shape[-1], self.filters)
        # Under batch norm a smaller kernel learns as if at a higher rate, so this scale is part of the recipe.
        kernel = self.param("kernel", nn.initializers.he_uniform(), shape).astype(maps.dtype)
        return _by_domain(
            DomainNorm(domains, name="norm")(self.conv(_one_batch(maps), kernel, self.stride), train), domains
        )


class Block(nn.Module):
    conv: Conv
    filters: int
    stride: int

    @nn.compact
    def __call__(self, maps: Array, train: bool) -> Array:
        residual = nn.relu(ConvNorm(self.conv, self.filters, 3, self.stride, name="first")(maps, train))
        residual = ConvNorm(self.conv, self.filters, 3, name="second")(residual, train)
        if self.stride > 1:
            maps = ConvNorm(self.conv, self.filters, 1, self.stride, name="shortcut")(maps, train)
        return nn.relu(maps + residual)


class ResNet18(nn.Module):
    """Images `[domains, batch, side, side]` to maps of 512 channels, 32 times smaller."""

    forms: Forms = PLAIN

    @nn.compact
    def __call__(self, images: Array, train: bool, edit: Edit | None = None) -> Array:
        conv, pool = PLAIN if self.is_initializing() else self.forms  # which is quicker to trace
        maps = ConvNorm(conv, STAGE_CHANNELS[0], 7, 2, name="stem")(images.transpose(2, 3, 0, 1)[..., None], train)
        maps = nn.relu(_by_domain(pool(_one_batch(maps)), len(images)))  # ReLU commutes with the pool
        for stage, filters in enumerate(STAGE_CHANNELS):
            maps = Block(conv, filters, 2 if stage else 1, name=f"block{stage}_0")(maps, train)
            maps = Block(conv, filters, 1, name=f"block{stage}_1")(maps, train)
            if edit:
                by_row = maps.reshape(maps.shape[0] * maps.shape[1], -1, filters).transpose(1, 0, 2)
                maps = edit(stage, by_row).transpose(1, 0, 2).reshape(maps.shape)
        return maps


class Branch(nn.Module):
    """One source's own layers: maps to features `[domains, batch, 256]`."""

    conv: Conv

    @nn.compact
    def __call__(self, maps: Array, train: bool) -> Array:
        for layer, taps in enumerate((1, 3, 1)):
            maps = nn.relu(ConvNorm(self.conv, BRANCH_CHANNELS, taps, name=f"layer{layer}")(maps, train))
        return maps.mean((0, 1), dtype="float32")

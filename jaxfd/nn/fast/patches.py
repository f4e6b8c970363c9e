"""A 1-D convolution with a short or strided filter, as one matrix product of each position's patch."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfd.nn.fast.pairs import rectified_max
from jaxfd.nn.fast.pixels import OUTSIDE, gather
from jaxfd.nn.fast.products import barrier, product
from jaxfd.nn.wdcnn import Forms


def patch_conv(maps: Array, kernel: Array, stride: int, padding: str) -> Array:
    """As `lax.conv` on `[time, batch, channel]`. The filter's length is a multiple of the stride."""
    (taps, channels, filters), batch = kernel.shape, maps.shape[1]
    ((before, after),) = jax.lax.padtype_to_pads(maps.shape[:1], (taps,), (stride,), padding)
    padded = jnp.pad(barrier(maps), ((before, after), (0, 0), (0, 0)))
    # Each stride's samples become the channels of one frame, so that a patch is a few neighbouring frames.
    frames = padded.reshape(-1, stride, batch, channels).transpose(0, 2, 1, 3).reshape(-1, batch, stride * channels)
    patches = _patches(frames, taps // stride)
    return product(patches.reshape(-1, taps * channels), kernel.reshape(-1, filters)).reshape(-1, batch, filters)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
def _patches(frames: Array, reach: int) -> Array:
    """Each frame beside the next few."""
    frames, length = barrier(frames), len(frames) - reach + 1
    return barrier(jnp.concatenate([frames[start : start + length] for start in range(reach)], axis=-1))


def _to_frames(reach: int, _: None, gradient: Array) -> tuple[Array]:
    """As a gather, which is one pass. Differentiating the slices would write each padded part out."""
    length, parts = len(gradient), jnp.split(barrier(gradient), reach, axis=-1)
    places = np.arange(length + reach - 1) - np.arange(reach)[:, None]
    inside = np.where((places >= 0) & (places < length), places, OUTSIDE)
    return (barrier(functools.reduce(jnp.add, map(gather, parts, inside, strict=True))),)


_patches.defvjp(lambda frames, reach: (_patches(frames, reach), None), _to_frames)


def relu_pool(maps: Array) -> Array:
    return rectified_max(maps.reshape(-1, 2, *maps.shape[1:]))


PATCHES = Forms(patch_conv, relu_pool)

"""A 1-D convolution with a short or strided filter, as one matrix product of each position's patch."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxfd.nn.fast.products import barrier, product


def patch_conv(maps: Array, kernel: Array, stride: int, padding: str) -> Array:
    """As `lax.conv` on `[time, batch, channel]`. The filter's length is a multiple of the stride."""
    (taps, channels, filters), batch = kernel.shape, maps.shape[1]
    ((before, after),) = jax.lax.padtype_to_pads(maps.shape[:1], (taps,), (stride,), padding)
    padded = jnp.pad(barrier(maps), ((before, after), (0, 0), (0, 0)))
    # Each stride's samples become the channels of one frame, so that a patch is a few neighbouring frames.
    frames = padded.reshape(-1, stride, batch, channels).transpose(0, 2, 1, 3).reshape(-1, batch, stride * channels)
    reach = taps // stride
    length = len(frames) - reach + 1
    patches = jnp.concatenate([barrier(frames)[start : start + length] for start in range(reach)], axis=-1)
    result = product(barrier(patches).reshape(length * batch, -1), kernel.reshape(-1, filters))
    return result.reshape(length, batch, filters)

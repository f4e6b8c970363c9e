"""2-D convolution and pooling on maps laid out `[height, width, batch, channel]`, padded as PyTorch pads.

On a CPU, `lax.conv` is slower than PyTorch, and its gradient inside a loop is slower by far. On a GPU it is the
fastest form for large maps, but `vmap` turns it into a slow grouped convolution. So elsewhere a convolution is a gather
of whole pixels followed by matrix products, in Winograd's form where that saves work.
"""

import functools

import jax
import numpy as np
from jax import Array

from jaxfd.nn.fast.pixels import max_of, patch_places, take
from jaxfd.nn.fast.products import is_exact, product, transformed
from jaxfd.nn.fast.schemes import whole_line_matrices, winograd_matrices
from jaxfd.nn.resnet import Forms, plain_conv

TILE = 4


def cudnn_conv(maps: Array, kernel: Array, stride: int) -> Array:
    """The plain form, except on one channel, for which cuDNN has no fast kernel."""
    return (product_conv if maps.shape[-1] == 1 else plain_conv)(maps, kernel, stride)


@functools.partial(jax.jit, static_argnames="stride")  # layers of one shape are then traced once
def product_conv(maps: Array, kernel: Array, stride: int) -> Array:
    side, _, batch, channels = maps.shape
    taps, filters = len(kernel), kernel.shape[-1]
    if taps == 3 and stride == 1 and side > 1 and is_exact(maps.dtype):
        return _winograd(maps, kernel)
    count = -(-side // stride)
    pixels = maps.reshape(-1, batch, channels)
    places = patch_places(side, taps, stride, count, taps // 2)
    if channels == 1:
        patches = take(pixels, places).reshape(taps * taps, -1).T
    elif taps == stride == 1:
        patches = pixels
    else:
        patches = take(pixels, places.T).swapaxes(1, 2)
    result = product(patches.reshape(-1, taps * taps * channels), kernel.reshape(-1, filters))
    return result.reshape(count, count, batch, filters)


def _winograd(maps: Array, kernel: Array) -> Array:
    """F(4x4, 3x3) of Lavin and Gray (2016): 36 channel mixes give 16 pixels, where the plain form needs 144."""
    side, _, batch, channels = maps.shape
    pixels = maps.reshape(-1, batch, channels)
    if side <= TILE:
        return _mixed(whole_line_matrices(side), pixels, kernel).reshape(side, side, batch, -1)
    count = -(-side // TILE)
    patches = take(pixels, patch_places(side, TILE + 2, TILE, count, 1))
    tiles = _mixed(winograd_matrices(TILE, 3), patches, kernel).reshape(-1, batch, kernel.shape[-1])
    order = np.arange(len(tiles)).reshape(TILE, TILE, count, count).transpose(2, 0, 3, 1).reshape(count * TILE, -1)
    return take(tiles, order[:side, :side])


def _mixed(line_matrices: tuple[np.ndarray, ...], patches: Array, kernel: Array) -> Array:
    """Transform `[place in the patch, ..., channel]` along both sides, mix its channels, and transform it back."""
    to_output, from_kernel, from_input = (np.kron(matrix, matrix) for matrix in line_matrices)
    points, channels = len(from_input), patches.shape[-1]
    signal = transformed(from_input, patches.reshape(len(patches), -1)).reshape(points, -1, channels)
    weights = transformed(from_kernel, kernel.reshape(9, -1)).reshape(points, channels, -1)
    return transformed(to_output, product(signal, weights).reshape(points, -1))


def max_pool(maps: Array) -> Array:
    """The largest of each 3 x 3 patch, at stride 2."""
    side, _, batch, channels = maps.shape
    count = -(-side // 2)
    pooled = max_of(maps.reshape(-1, batch, channels), patch_places(side, 3, 2, count, 1))
    return pooled.reshape(count, count, batch, channels)


PRODUCTS, CUDNN = Forms(product_conv, max_pool), Forms(cudnn_conv, max_pool)

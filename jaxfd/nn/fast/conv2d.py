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
from jaxfd.nn.fast.schemes import winograd_matrices
from jaxfd.nn.resnet import Forms, plain_conv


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
    tile = min(side, 4)
    count = -(-side // tile)
    to_output, from_kernel, from_input = (np.kron(matrix, matrix) for matrix in winograd_matrices(tile, 3))
    points = len(from_input)
    patches = take(maps.reshape(-1, batch, channels), patch_places(side, tile + 2, tile, count, 1))
    signal = transformed(from_input, patches.reshape(points, -1)).reshape(points, -1, channels)
    weights = transformed(from_kernel, kernel.reshape(9, -1)).reshape(points, channels, -1)
    tiles = transformed(to_output, product(signal, weights).reshape(points, -1)).reshape(-1, batch, kernel.shape[-1])
    if count * side == tile:
        return tiles.reshape(side, side, batch, -1)
    order = np.arange(len(tiles)).reshape(tile, tile, count, count).transpose(2, 0, 3, 1).reshape(count * tile, -1)
    return take(tiles, order[:side, :side])


def max_pool(maps: Array) -> Array:
    """The largest of each 3 x 3 patch, at stride 2."""
    side, _, batch, channels = maps.shape
    count = -(-side // 2)
    pooled = max_of(maps.reshape(-1, batch, channels), patch_places(side, 3, 2, count, 1))
    return pooled.reshape(count, count, batch, channels)


PRODUCTS, CUDNN = Forms(product_conv, max_pool), Forms(cudnn_conv, max_pool)

"""Estimators of the squared maximum mean discrepancy."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfd.mmd.forms import kernel_form
from jaxfd.mmd.inputs import (
    Bandwidth,
    Values,
    as_array,
    checked_kernel,
    checked_sets,
    checked_weights,
    known,
    rescaled,
    shares,
)
from jaxfd.mmd.kernels import Kernel, KernelName
from jaxfd.mmd.rows import Rows, gaps
from jaxfd.mmd.sets import Sets
from jaxfd.mmd.tiles import tile


def mk_mmd(
    x: Values,
    y: Values,
    *,
    unbiased: bool = False,
    linear: bool = False,
    x_weights: Values | None = None,
    y_weights: Values | None = None,
    kernel: KernelName = "gaussian",
    bandwidth: Bandwidth = "mean",
    count: int = 5,
    spacing: float = 2.0,
    kernel_weights: Values | None = None,
) -> Array:
    """The squared multi-kernel MMD, `E k(x, x') + E k(y, y') - 2 E k(x, y)`, as a scalar.

    By default `k = sum_j exp(-d^2 / (b 2^j))` for j = -2..2, where `b` is the mean squared distance between
    distinct pooled rows. No gradient flows through a `b` taken from the data.

    Args:
        x: rows `[n, features]`.
        y: rows `[m, features]`.
        unbiased: leave out each row's pair with itself. The result can then be negative.
        linear: use only neighbouring rows, in linear time. It is unbiased, and needs rows in random order.
        x_weights: `[n]`, non-negative, of any scale. A row of weight 0 is padding and may hold anything.
        y_weights: `[m]`, likewise.
        kernel: `"gaussian"`, `"laplacian"`, `"imq"` (inverse multiquadric) or `"energy"`.
        bandwidth: `b`, as `"mean"`, `"median"` or a squared distance; or a list of all the bandwidths.
        count: how many bandwidths to put around `b`.
        spacing: the ratio between neighbouring bandwidths.
        kernel_weights: one weight for each bandwidth, in order of j or of the list. By default all are 1.

    >>> round(float(mk_mmd([[0], [1]], [[2], [3]])), 4)
    4.5798
    """
    x, y = checked_sets(x, y)
    least = 2 if unbiased or linear else 1
    _check_lengths(x, y, least)
    x_weights = rescaled(checked_weights("x_weights", x_weights, len(x), least))
    y_weights = rescaled(checked_weights("y_weights", y_weights, len(y), least))
    choice = checked_kernel(kernel, bandwidth, count, spacing, kernel_weights)
    return _mk_mmd([Sets.of(x, y, choice, x_weights, y_weights)], x_weights, y_weights, unbiased, linear)


def joint_mmd(
    xs: Sequence[Values],
    ys: Sequence[Values],
    *,
    unbiased: bool = False,
    kernel: KernelName = "gaussian",
    bandwidths: Sequence[Bandwidth] | None = None,
    count: int = 5,
    spacing: float = 2.0,
) -> Array:
    """The squared MMD of the joint distribution of several layers (Long et al., 2017), as a scalar.

    Its kernel is the product of one for each layer.

    Args:
        xs: the first set's layers, each `[n, features of that layer]`.
        ys: the same layers of the second set, each `[m, features of that layer]`.
        unbiased: leave out each row's pair with itself. The result can then be negative.
        kernel: `"gaussian"`, `"laplacian"` or `"imq"`, for every layer.
        bandwidths: for each layer, a `bandwidth` of `mk_mmd`. By default each is `"mean"`.
        count: how many bandwidths to put around one that is not a list.
        spacing: the ratio between those.

    >>> a, b = [[0], [1]], [[1], [0]]  # each layer is alike in both sets, but they pair up otherwise
    >>> round(float(joint_mmd([a, a], [a, b], count=1)), 4)
    0.6035
    """
    if not (isinstance(xs, list | tuple) and isinstance(ys, list | tuple) and 0 < len(xs) == len(ys)):
        raise ValueError("xs and ys must be lists of the same layers, such as [features, probabilities]")
    if kernel == "energy":
        raise ValueError("kernel 'energy' has no peak, so its products measure nothing: choose another")
    pairs = list(map(checked_sets, xs, ys, strict=True))
    if len({(len(x), len(y)) for x, y in pairs}) > 1:
        raise ValueError("all the layers of xs must have the same number of rows, and so must those of ys")
    _check_lengths(*pairs[0], 2 if unbiased else 1)
    bandwidths = ["mean"] * len(xs) if bandwidths is None else bandwidths
    if not isinstance(bandwidths, list | tuple) or len(bandwidths) != len(xs):
        raise ValueError(f"bandwidths must be a list with an entry for each of the {len(xs)} layers")
    choices = [checked_kernel(kernel, bandwidth, count, spacing, None) for bandwidth in bandwidths]
    layers = [Sets.of(x, y, choice) for (x, y), choice in zip(pairs, choices, strict=True)]
    return _mk_mmd(layers, None, None, unbiased, False)


def _check_lengths(x: Any, y: Any, least: int) -> None:
    for name, rows in (("x", x), ("y", y)):
        if len(rows) < least:
            raise ValueError(f"{name} has 1 row, but an unbiased estimate averages over pairs of distinct rows")


@functools.partial(jax.jit, static_argnames=("unbiased", "linear"))
def _mk_mmd(
    layers: Sequence[Sets], x_weights: Array | None, y_weights: Array | None, unbiased: bool, linear: bool
) -> Array:
    dtype = jnp.result_type(*(part for sets in layers for part in (sets.x, sets.y)), jnp.float32)
    first, second = shares(x_weights, len(layers[0].x), dtype), shares(y_weights, len(layers[0].y), dtype)
    signed = jnp.concatenate([first, -second])
    present = None if x_weights is None and y_weights is None else signed != 0
    kernels, rows = zip(*(sets.pooled(present) for sets in layers), strict=True)
    if linear:
        return _linear(kernels[0], rows[0], first, second)
    if not unbiased:
        return _non_negative(kernel_form(kernels, rows, signed[:, None], signed[:, None]))
    # A row's pair with itself adds nothing to the sums, so leaving it out only rescales each set's own block.
    members = jax.scipy.linalg.block_diag(first[:, None], second[:, None])
    blocks = jnp.where(jnp.eye(2, dtype=bool), 1 / (1 - (members * members).sum(0)), -1)
    return kernel_form(kernels, rows, members, (members[:, :, None] * blocks).sum(1))


def _non_negative(value: Array) -> Array:
    """A squared norm is negative only by rounding. Mend the value and leave its derivatives alone."""
    return value - jax.lax.stop_gradient(jnp.minimum(value, 0))


def _linear(kernel: Kernel, rows: Rows, x_shares: Array, y_shares: Array) -> Array:
    """The estimator of Gretton et al. (2012), Lemma 14, on consecutive pairs, for sets of any two sizes."""

    def pairs(start: int, share: Array) -> tuple[Array, Array, Array]:
        """The places of each pair's rows, and its weight."""
        order = jnp.argsort(share == 0, stable=True)[: len(share) // 2 * 2]  # padding goes last
        return start + order[0::2], start + order[1::2], share[order[0::2]] * share[order[1::2]]

    def mean(first: Array, second: Array, weights: Array) -> Array:
        squared = jnp.square(gaps(tile(rows, first), tile(rows, second))).sum(1)
        return (weights * kernel(squared)).sum() / weights.sum()

    x_pairs, y_pairs = pairs(0, x_shares * len(x_shares)), pairs(len(x_shares), y_shares * len(y_shares))
    common = min(len(x_shares), len(y_shares)) // 2
    (x_even, x_odd, x_weight), (y_even, y_odd, y_weight) = jax.tree.map(lambda a: a[:common], (x_pairs, y_pairs))
    both = x_weight * y_weight
    return mean(*x_pairs) + mean(*y_pairs) - mean(x_even, y_odd, both) - mean(x_odd, y_even, both)


def lmmd(
    x: Values,
    y: Values,
    x_classes: Values,
    y_classes: Values,
    *,
    kernel: KernelName = "gaussian",
    bandwidth: Bandwidth = "mean",
    count: int = 5,
    spacing: float = 2.0,
    kernel_weights: Values | None = None,
) -> Array:
    """The class-conditional (local) MMD: the mean of the biased squared MMD over the classes both sets hold.

    `x_classes[n, classes]` and `y_classes[m, classes]` are one-hot labels or class probabilities, and weigh the
    rows within each class. A row of zeros is padding. With no class in common the result is 0. The other
    arguments are those of `mk_mmd`.

    >>> float(lmmd([[0], [5]], [[5], [0]], [[1, 0], [0, 1]], [[0, 1], [1, 0]])) < 1e-6
    True
    """
    x, y = checked_sets(x, y)
    first, second = as_array(x_classes), as_array(y_classes)
    for name, classes, rows in (("x_classes", first, x), ("y_classes", second, y)):
        if classes.ndim != 2 or len(classes) != len(rows) or classes.shape[1] != first.shape[1]:
            raise ValueError(
                f"{name} must have shape [{len(rows)}, classes], with the same classes in both sets, not "
                f"{classes.shape}: jax.nn.one_hot turns labels into that"
            )
        if (values := known(classes)) is not None and not np.all(np.isfinite(values) & (values >= 0)):
            raise ValueError(f"{name} must be finite and non-negative: a row of zeros has no class")
    choice = checked_kernel(kernel, bandwidth, count, spacing, kernel_weights)
    return _lmmd(Sets.of(x, y, choice, first, second), first, second)


@jax.jit
def _lmmd(sets: Sets, x_classes: Array, y_classes: Array) -> Array:
    classes = jnp.concatenate([x_classes, y_classes])
    kernel, rows = sets.pooled(classes.any(1))
    first, second = x_classes.astype(rows.centred.dtype), y_classes.astype(rows.centred.dtype)
    shared = (first.sum(0) > 0) & (second.sum(0) > 0)
    first, second = (jnp.where(shared, part / jnp.where(shared, part.sum(0), 1), 0) for part in (first, second))
    signed = jnp.concatenate([first, -second])
    mean = _non_negative(kernel_form([kernel], [rows], signed, signed)) / jnp.maximum(shared.sum(), 1)
    return mean * jnp.where(jnp.all(jnp.isfinite(classes) & (classes >= 0)), 1, jnp.nan)  # if traced, never refused

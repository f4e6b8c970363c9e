"""Estimators of the squared maximum mean discrepancy."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from jaxfd.mmd.bandwidths import KernelChoice
from jaxfd.mmd.forms import kernel_form
from jaxfd.mmd.inputs import Bandwidth, Values, as_array, checked_kernel, checked_sets, checked_weights, pooled, shares
from jaxfd.mmd.kernels import Kernel, KernelName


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
    for name, rows in (("x", x), ("y", y)):
        if len(rows) < least:
            raise ValueError(f"{name} has 1 row, but an unbiased estimate averages over pairs of distinct rows")
    x_weights = checked_weights("x_weights", x_weights, len(x), least)
    y_weights = checked_weights("y_weights", y_weights, len(y), least)
    choice = checked_kernel(kernel, bandwidth, count, spacing, kernel_weights)
    return _mk_mmd(x, y, x_weights, y_weights, choice, unbiased, linear)


@functools.partial(jax.jit, static_argnames=("unbiased", "linear"))
def _mk_mmd(
    x: Array,
    y: Array,
    x_weights: Array | None,
    y_weights: Array | None,
    choice: KernelChoice,
    unbiased: bool,
    linear: bool,
) -> Array:
    dtype = jnp.result_type(x, y, jnp.float32)
    first, second = shares(x_weights, len(x), dtype), shares(y_weights, len(y), dtype)
    signed = jnp.concatenate([first, -second])
    rows, present = pooled(x, y, None if x_weights is None and y_weights is None else signed != 0)
    kernel = choice.kernel(rows, present)
    if linear:
        return _linear(kernel, rows[: len(x)], rows[len(x) :], first, second)
    if not unbiased:
        return _non_negative(kernel_form(kernel, rows, signed[:, None], signed[:, None]))
    # A row's pair with itself adds nothing to the sums, so leaving it out only rescales each set's own block.
    members = jax.scipy.linalg.block_diag(first[:, None], second[:, None])
    blocks = jnp.where(jnp.eye(2, dtype=bool), 1 / (1 - (members * members).sum(0)), -1)
    return kernel_form(kernel, rows, members, (members[:, :, None] * blocks).sum(1))


def _non_negative(value: Array) -> Array:
    """A squared norm is negative only by rounding. Mend the value and leave its derivatives alone."""
    return value - jax.lax.stop_gradient(jnp.minimum(value, 0))


def _linear(kernel: Kernel, x: Array, y: Array, x_shares: Array, y_shares: Array) -> Array:
    """The estimator of Gretton et al. (2012), Lemma 14, on consecutive pairs, for sets of any two sizes."""

    def pairs(rows: Array, share: Array) -> tuple[Array, Array, Array]:
        order = jnp.argsort(share == 0, stable=True)[: len(rows) // 2 * 2]  # padding goes last
        return rows[order[0::2]], rows[order[1::2]], share[order[0::2]] * share[order[1::2]]

    def mean(first: Array, second: Array, weights: Array) -> Array:
        return (weights * kernel(jnp.square(first - second).sum(1))).sum() / weights.sum()

    x_pairs, y_pairs = pairs(x, x_shares * len(x)), pairs(y, y_shares * len(y))
    common = min(len(x), len(y)) // 2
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
    return _lmmd(x, y, first, second, checked_kernel(kernel, bandwidth, count, spacing, kernel_weights))


@jax.jit
def _lmmd(x: Array, y: Array, x_classes: Array, y_classes: Array, choice: KernelChoice) -> Array:
    rows, present = pooled(x, y, jnp.concatenate([x_classes.any(1), y_classes.any(1)]))
    first, second = x_classes.astype(rows.dtype), y_classes.astype(rows.dtype)
    shared = (first.sum(0) > 0) & (second.sum(0) > 0)
    first, second = (jnp.where(shared, part / jnp.where(shared, part.sum(0), 1), 0) for part in (first, second))
    signed = jnp.concatenate([first, -second])
    total = kernel_form(choice.kernel(rows, present), rows, signed, signed)
    return _non_negative(total) / jnp.maximum(shared.sum(), 1)

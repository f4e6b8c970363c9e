"""Check the arguments of the public MMD functions, and pool two sets of rows."""

import numbers
from collections.abc import Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxfd.mmd.bandwidths import RULES, KernelChoice
from jaxfd.mmd.kernels import SHAPES

Values = ArrayLike | Sequence[Any]
Bandwidth = Literal["mean", "median"] | Values


def as_array(values: Values) -> Any:
    return values if isinstance(values, jax.Array | np.ndarray) else jnp.asarray(values)


def _known(values: Any) -> np.ndarray | None:
    """The values on the host, or None if any is traced."""
    traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))
    return None if traced else np.asarray(values, float)


def checked_sets(x: Values, y: Values) -> tuple[Array, Array]:
    first, second = as_array(x), as_array(y)
    for name, rows in (("x", first), ("y", second)):
        if rows.ndim != 2:
            raise ValueError(f"{name} must have shape [rows, features], not {rows.shape}: reshape or pool it first")
        if rows.size == 0:
            raise ValueError(f"{name} is empty: its shape is {rows.shape}")
        if rows.dtype.kind == "c":
            raise ValueError(f"{name} is complex: put its real and imaginary parts in separate features")
    if first.shape[1] != second.shape[1]:
        raise ValueError(f"x and y must have the same number of features, not {first.shape[1]} and {second.shape[1]}")
    return first, second


def checked_weights(name: str, weights: Values | None, length: int, least: int = 1) -> Array | None:
    """Weights `[length]`, none negative and at least `least` of them positive."""
    if weights is None:
        return None
    known, array = _known(weights), as_array(weights)
    if array.shape != (length,):
        raise ValueError(f"{name} must have shape ({length},), not {array.shape}")
    if known is not None and not (np.all(np.isfinite(known) & (known >= 0)) and np.count_nonzero(known) >= least):
        raise ValueError(f"{name} must be finite and non-negative, with at least {least} above zero")
    return array


def checked_kernel(name: str, bandwidth: Bandwidth, count: int, spacing: float, weights: Values | None) -> KernelChoice:
    if name not in SHAPES:
        raise ValueError(f"kernel must be one of {', '.join(SHAPES)}, not {name!r}")
    if not isinstance(count, numbers.Integral) or count < 1:
        raise ValueError(f"count must be a whole number of kernels, 1 or more, not {count!r}")
    if not 0 < spacing < np.inf:
        raise ValueError(f"spacing must be positive, not {spacing!r}")
    rule = given = None
    if isinstance(bandwidth, str):
        if bandwidth not in RULES:
            raise ValueError(f"bandwidth must be 'mean', 'median', a number or a list of numbers, not {bandwidth!r}")
        rule = bandwidth
    else:
        known, given = _known(bandwidth), as_array(bandwidth)
        if given.ndim > 1 or given.size == 0:
            raise ValueError(f"bandwidth must be a number or a list of numbers, not of shape {given.shape}")
        if known is not None and not np.all(np.isfinite(known) & (known > 0)):
            raise ValueError(f"bandwidth must be positive and finite, not {known}")
        count = len(given) if given.ndim else count
    return KernelChoice(given, checked_weights("kernel_weights", weights, count), rule, name, count, float(spacing))


def shares(weights: Array | None, length: int, dtype: Any) -> Array:
    """Each row's share of its set. The shares sum to 1."""
    if weights is None:
        return jnp.full(length, 1 / length, dtype)
    return weights.astype(dtype) / weights.astype(dtype).sum()


def pooled(x: Array, y: Array, present: Array | None = None) -> tuple[Array, Array]:
    """Both sets as one, centred and in float32 or wider, with absent rows zeroed; and which rows are present.

    Distances ignore a shift, and a difference of norms is accurate only near the origin.
    """
    dtype = jnp.result_type(x, y, jnp.float32)
    rows = jnp.concatenate([x.astype(dtype), y.astype(dtype)])
    if present is None:
        return rows - jax.lax.stop_gradient(rows.mean(0)), jnp.ones(len(rows), bool)
    rows = jnp.where(present[:, None], rows, 0)
    return jnp.where(present[:, None], rows - jax.lax.stop_gradient(rows.sum(0) / present.sum()), 0), present

"""Check the arguments of the public MMD functions, on the host."""

import numbers
from collections.abc import Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxfd.mmd.bandwidths import RULES, KernelChoice
from jaxfd.mmd.kernels import NAMES

type Values = ArrayLike | Sequence[Any]
Bandwidth = Literal["mean", "median"] | Values


def _is_traced(values: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def as_array(values: Values) -> Any:
    """Lists and data frames become NumPy's arrays, which keep all 64 bits."""
    if isinstance(values, jax.Array | np.ndarray):
        return values
    return jnp.asarray(values) if _is_traced(values) else np.asarray(values)


def known(values: Any) -> np.ndarray | None:
    """The values on the host, or None if any is traced."""
    return None if _is_traced(values) else np.asarray(values, float)


def checked_sets(x: Values, y: Values) -> tuple[Any, Any]:
    first, second = as_array(x), as_array(y)
    for name, rows in (("x", first), ("y", second)):
        if rows.ndim != 2:
            raise ValueError(f"{name} must have shape [rows, features], not {rows.shape}: reshape or pool it first")
        if rows.size == 0:
            raise ValueError(f"{name} is empty: its shape is {rows.shape}")
        if rows.dtype.kind == "c":
            raise ValueError(f"{name} is complex: put its real and imaginary parts in separate features")
        if rows.dtype.kind in "OSUMm":
            raise ValueError(f"{name} must hold numbers, not {rows.dtype}")
    if first.shape[1] != second.shape[1]:
        raise ValueError(f"x and y must have the same number of features, not {first.shape[1]} and {second.shape[1]}")
    return first, second


def checked_weights(name: str, weights: Values | None, length: int, least: int = 1) -> Any:
    """Weights `[length]`, none negative and at least `least` of them positive."""
    if weights is None:
        return None
    values, array = known(weights), as_array(weights)
    if array.shape != (length,):
        raise ValueError(f"{name} must have shape ({length},), not {array.shape}")
    if values is not None and not (np.all(np.isfinite(values) & (values >= 0)) and np.count_nonzero(values) >= least):
        raise ValueError(f"{name} must be finite and non-negative, with at least {least} above zero")
    return array


def checked_kernel(name: str, bandwidth: Bandwidth, count: int, spacing: float, weights: Values | None) -> KernelChoice:
    if name not in NAMES:
        raise ValueError(f"kernel must be one of {', '.join(NAMES)}, not {name!r}")
    if not isinstance(count, numbers.Integral) or count < 1:
        raise ValueError(f"count must be a whole number of kernels, 1 or more, not {count!r}")
    if not 0 < spacing < np.inf:
        raise ValueError(f"spacing must be positive, not {spacing!r}")
    rule = lengths = None
    if isinstance(bandwidth, str):
        if bandwidth not in RULES:
            raise ValueError(
                f"bandwidth must be 'mean', 'median', a number or a list of numbers, not {bandwidth!r}. "
                "mmd_test also takes 'adaptive'"
            )
        rule = bandwidth
    else:
        lengths = _lengths(bandwidth)
        count = len(lengths) if lengths.ndim else count
    return KernelChoice(lengths, checked_weights("kernel_weights", weights, count), rule, name, count, float(spacing))


def _lengths(bandwidth: Values) -> Any:
    """The roots of given bandwidths, which fit in float32 whenever the rows do."""
    values, given = known(bandwidth), as_array(bandwidth)
    if given.ndim > 1 or given.size == 0:
        raise ValueError(f"bandwidth must be a number or a list of numbers, not of shape {given.shape}")
    if values is None:
        return jnp.sqrt(jnp.where(given > 0, given, jnp.nan))  # a traced value cannot be refused
    if not np.all(np.isfinite(values) & (values > 0)):
        raise ValueError(f"bandwidth must be positive and finite, not {values}")
    return np.sqrt(values)


def shares(weights: Array | None, length: int, dtype: Any) -> Array:
    """Each row's share of its set. The shares sum to 1. A traced weight below zero makes them NaN."""
    if weights is None:
        return jnp.full(length, 1 / length, dtype)
    return jnp.where(weights < 0, jnp.nan, weights.astype(dtype)) / weights.astype(dtype).sum()


def rescaled(weights: Any) -> Any:
    """Weights of any scale, brought within float32's range."""
    return weights / weights.max() if isinstance(weights, np.ndarray) and weights.dtype == np.float64 else weights

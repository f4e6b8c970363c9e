"""Quadratic forms of a kernel matrix. Every quadratic-time estimator is one, with its own coefficients."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_derivatives import SymbolicZero

from jaxfd.mmd.kernels import Kernel
from jaxfd.mmd.tiles import dot, squared_distances, sum_over_pairs


def column_forms(kernel: Kernel, rows: Array, left: Array, right: Array) -> Array:
    """`left[:, c]' K right[:, c]` for each column, with each kernel value computed once for all columns."""

    def visit(first: Any, second: Any, same: bool) -> tuple[Array, None, None]:
        values = kernel(squared_distances(first[0], second[0], same, kernel.has_cusp))
        return (first[1] * dot(values, second[2])).sum(0), None, None

    return sum_over_pairs(visit, (rows, left, right))[0]


@jax.custom_jvp
def kernel_form(kernel: Kernel, rows: Array, left: Array, right: Array) -> Array:
    """`sum_ij (left right')_ij k(rows_i, rows_j)`, where `left right'` is symmetric."""
    return column_forms(kernel, rows, left, right).sum()


def _is_zero(tangent: Any) -> bool:
    return all(isinstance(leaf, SymbolicZero) for leaf in jax.tree.leaves(tangent))


def _coefficients(left: Array, right: Array) -> Array:
    """`left right'`. A few outer products fuse into whatever uses them, which a matrix product cannot."""
    if left.shape[1] > 2:
        return dot(left, right.T)
    return functools.reduce(jnp.add, map(jnp.outer, left.T, right.T))


def _kernel_form_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    """Find the value and the whole gradient in one pass. The tangent is then an inner product with that
    gradient, which reverse mode transposes without needing any tile again."""
    kernel, rows, left, right = primals
    kernel_moves, _, *coefficients_move = (not _is_zero(tangent) for tangent in tangents)

    def visit(first: Any, second: Any, same: bool) -> tuple[Any, Any, Any]:
        squared = squared_distances(first[0], second[0], same, kernel.has_cusp)
        coefficients = _coefficients(first[1], second[2])
        values, slopes = kernel.with_slope(squared)
        pulls = coefficients * slopes
        if same:
            pulls = jnp.where(jnp.eye(len(pulls), dtype=bool), 0, pulls)

        def by_row(values: Array, pulls: Array, own: Any, other: Any) -> tuple[Array | None, ...]:
            # A column of ones makes the same product give the row sums, far faster than a reduction does.
            moments = dot(pulls, jnp.pad(other[0], ((0, 0), (0, 1)), constant_values=1))
            to_rows = 4 * (moments[:, -1:] * own[0] - moments[:, :-1])
            if not any(coefficients_move):
                return to_rows, None, None
            return to_rows, dot(values, other[2]), dot(values, other[1])

        to_kernel = jax.grad(lambda k: (coefficients * k(squared)).sum())(kernel) if kernel_moves else None
        mirrored = None if same else by_row(values.T, pulls.T, second, first)
        return ((first[1] * dot(values, second[2])).sum(), to_kernel), by_row(values, pulls, first, second), mirrored

    (value, to_kernel), by_rows = sum_over_pairs(visit, (rows, left, right))
    change = jnp.zeros_like(value)
    for gradient, tangent in zip((to_kernel, *by_rows), tangents, strict=True):
        if gradient is not None:
            pairs = zip(jax.tree.leaves(gradient), jax.tree.leaves(tangent), strict=True)
            change += sum((g * t).sum() for g, t in pairs if not _is_zero(t))
    return value, change


kernel_form.defjvp(_kernel_form_jvp, symbolic_zeros=True)

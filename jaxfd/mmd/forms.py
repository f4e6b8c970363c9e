"""Quadratic forms of a kernel matrix. Every quadratic-time estimator is one, with its own coefficients."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_derivatives import SymbolicZero

from jaxfd.mmd.kernels import Kernel, joint
from jaxfd.mmd.rows import Distances, Rows, distances, pulled, squared_norms
from jaxfd.mmd.tiles import dot, sum_over_pairs


def _distances(kernels: Sequence[Kernel], first: Sequence[Rows], second: Sequence[Rows], same: bool) -> list[Distances]:
    return [distances(a, b, same, kernel.finest) for kernel, a, b in zip(kernels, first, second, strict=True)]


def _values(kernels: Sequence[Kernel], apart: Sequence[Distances]) -> Array:
    return joint(kernels, [kernel(one.squared) for kernel, one in zip(kernels, apart, strict=True)])[0]


def _typical_value(kernels: Sequence[Kernel], layers: Sequence[Rows], left: Array) -> Array | None:
    """A constant to take out of the kernel before summing, since a float32 sum of like terms swallows a small MMD.

    It is the weighted mean of the kernel from the rows to their centre, or to the heaviest row if that is nearer.
    """
    if not any(kernel.checked for kernel in kernels):
        return None
    kernels, layers, sizes = jax.lax.stop_gradient((kernels, layers, jnp.abs(left).sum(1)))

    def mean_to(points: list[Any]) -> Array:
        squared = [squared_norms(layer.centred - point) for layer, point in zip(layers, points, strict=True)]
        return jnp.average(_values(kernels, [Distances(one, False) for one in squared]), weights=sizes)

    nearer = jnp.maximum(mean_to([0] * len(layers)), mean_to([layer.centred[sizes.argmax()] for layer in layers]))
    return jnp.where(jnp.isfinite(nearer), nearer, 0)


def _tile_forms(values: Array, typical: Array | None, left: Array, right: Array) -> Array:
    return (left * dot(values if typical is None else values - typical, right)).sum(0)


def _put_back(forms: Array, typical: Array | None, left: Array, right: Array) -> Array:
    return forms if typical is None else forms + typical * left.sum(0) * right.sum(0)


def column_forms(kernels: Sequence[Kernel], layers: Sequence[Rows], left: Array, right: Array) -> Array:
    """`left[:, c]' K right[:, c]` for each column, with each kernel value computed once for all columns.

    `K` is the product of a kernel for each of the rows' `layers`, of which there is usually one.
    """
    typical = _typical_value(kernels, layers, left)

    def visit(first: Any, second: Any, same: bool) -> tuple[Array, None, None]:
        values = _values(kernels, _distances(kernels, first[0], second[0], same))
        return _tile_forms(values, typical, first[1], second[2]), None, None

    return _put_back(sum_over_pairs(visit, (layers, left, right))[0], typical, left, right)


@jax.custom_jvp
def kernel_form(kernels: Sequence[Kernel], layers: Sequence[Rows], left: Array, right: Array) -> Array:
    """`sum_ij (left right')_ij K_ij`, where `left right'` is symmetric."""
    return column_forms(kernels, layers, left, right).sum()


def _is_zero(tangent: Any) -> bool:
    return all(isinstance(leaf, SymbolicZero) for leaf in jax.tree.leaves(tangent))


def _coefficients(left: Array, right: Array) -> Array:
    """`left right'`. A few outer products fuse into whatever uses them, which a matrix product cannot."""
    if left.shape[1] > 2:
        return dot(left, right.T)
    return functools.reduce(jnp.add, map(jnp.outer, left.T, right.T, strict=True))


def _kernel_form_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    """Find the value and the whole gradient in one pass. The tangent is then an inner product with that
    gradient, which reverse mode transposes without needing any tile again."""
    kernels, layers, left, right = primals
    kernels_move, _, *coefficients_move = (not _is_zero(tangent) for tangent in tangents)
    typical = _typical_value(kernels, layers, left)

    def visit(first: Any, second: Any, same: bool) -> tuple[Any, Any, Any]:
        apart, coefficients = _distances(kernels, first[0], second[0], same), _coefficients(first[1], second[2])
        each, slopes = zip(*(k.with_slope(one.squared) for k, one in zip(kernels, apart, strict=True)), strict=True)
        values, factors = joint(kernels, each)
        pulls = [4 * coefficients * slope * factor for slope, factor in zip(slopes, factors, strict=True)]
        if same and any(kernel.checked for kernel in kernels):  # a row's pull on itself could drown the others
            pulls = [jnp.where(jnp.eye(len(values), dtype=bool), 0, one) for one in pulls]

        def by_row(values: Array, pulls: list[Array], own: Any, other: Any) -> tuple[Any, ...]:
            to_rows = list(map(pulled, pulls, own[0], other[0], [one.by_differences for one in apart], strict=True))
            if not any(coefficients_move):
                return to_rows, None, None
            return to_rows, dot(values, other[2]), dot(values, other[1])

        to_kernels = jax.grad(lambda k: (coefficients * _values(k, apart)).sum())(kernels) if kernels_move else None
        mirrored = None if same else by_row(values.T, [one.T for one in pulls], second, first)
        forms = _tile_forms(values, typical, first[1], second[2])
        return (forms, to_kernels), by_row(values, pulls, first, second), mirrored

    (forms, to_kernels), by_rows = sum_over_pairs(visit, (layers, left, right))
    value = _put_back(forms, typical, left, right).sum()
    moves = tangents[0], [layer.centred for layer in tangents[1]], *tangents[2:]  # `exact` moves just as `centred` does
    change = jnp.zeros_like(value)
    for gradient, tangent in zip((to_kernels, *by_rows), moves, strict=True):
        if gradient is not None:
            pairs = zip(jax.tree.leaves(gradient), jax.tree.leaves(tangent), strict=True)
            change += sum((g * t).sum() for g, t in pairs if not _is_zero(t))
    return value, change


kernel_form.defjvp(_kernel_form_jvp, symbolic_zeros=True)

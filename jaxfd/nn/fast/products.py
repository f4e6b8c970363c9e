"""The matrix products that the fast convolutions are made of."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from jaxfd.backend import on_cpu

# Fused with a reshape, a gather or a pad pays a division for each number; kept apart, it copies whole rows.
barrier = jax.lax.optimization_barrier


def is_exact(dtype: DTypeLike) -> bool:
    """Whether products keep all of float32's digits, as Winograd's forms need. A GPU's do not."""
    return on_cpu() and dtype != jnp.bfloat16


def _contracted(pattern: str, left: Array, right: Array) -> Array:
    """A CPU uses its bfloat16 instructions only for a float32 result. What reads that result then rounds it."""
    result_type = jnp.promote_types(right.dtype, jnp.float32) if on_cpu() else right.dtype
    return jnp.einsum(pattern, left, right, preferred_element_type=result_type).astype(right.dtype)


def _times(left: Array, right: Array) -> Array:
    return _contracted("...ik,...kj->...ij", left, right)


@jax.custom_vjp
def product(left: Array, right: Array) -> Array:
    """`left @ right`, with the same leading axes on both. Its gradients come in their own layout, and so need no
    transposing afterwards."""
    return _times(left, right)


def _product_gradients(operands: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    left, right = operands
    to_left = _contracted("...ij,...kj->...ik", gradient, right)
    if left.size <= right.size:  # XLA's fast CPU kernel takes no transposed left side, so the smaller one is turned
        return to_left, _times(barrier(left.mT), gradient)
    return to_left, _contracted("...ij,...ik->...jk", gradient, left).mT


product.defvjp(lambda left, right: (_times(left, right), (left, right)), _product_gradients)


def transformed(matrix: np.ndarray, values: Array) -> Array:
    """`matrix @ values`, for a small constant matrix and very many columns. The gradient uses the constant's transpose
    as a constant too."""

    def applied(matrix: np.ndarray, values: Array) -> Array:
        constant = jnp.asarray(matrix, values.dtype)
        # Tied to `values`, the constant is batched whenever they are. Otherwise `vmap` would put the run axis in
        # the middle of the result, and moving it back copies every activation. A CPU's runs are not batched.
        return _times(constant if on_cpu() else constant + 0 * values[0, 0], values)

    forward = jax.custom_vjp(lambda values: applied(matrix, values))
    forward.defvjp(lambda values: (applied(matrix, values), None), lambda _, gradient: (applied(matrix.T, gradient),))
    return forward(values)

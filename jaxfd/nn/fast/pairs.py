"""ReLU and a max-pool of two, as one step."""

import jax
import jax.numpy as jnp
from jax import Array


@jax.custom_vjp
def rectified_max(pairs: Array) -> Array:
    """Of `[positions, 2, ., .]`, over the second axis."""
    return jnp.maximum(jnp.maximum(pairs[:, 0], pairs[:, 1]), 0)


def _remember_winner(pairs: Array) -> tuple[Array, Array]:
    """Keep one byte for each pair in place of both its values: the winner's place, or 2 if ReLU cut it."""
    result = rectified_max(pairs)
    return result, jnp.where(result > 0, jnp.where(pairs[:, 0] >= pairs[:, 1], 0, 1), 2).astype(jnp.int8)


def _route_to_winner(winner: Array, gradient: Array) -> tuple[Array]:
    return (jnp.where(winner[:, None] == jnp.arange(2, dtype=jnp.int8)[:, None, None], gradient[:, None], 0),)


rectified_max.defvjp(_remember_winner, _route_to_winner)

"""Visit every pair of rows one tile at a time, so that no rows x rows array exists."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfd.backend import on_cpu

CPU_TILE = 512  # its pairwise values stay in cache
ACCELERATOR_TILE = 4096  # large enough to fill the device

type Visit = Callable[[Any, Any, bool], tuple[Any, Any, Any]]


def dot(left: Array, right: Array) -> Array:
    """A product at full precision. A GPU's default keeps 10 bits, too few for a difference of norms."""
    return jnp.matmul(left, right, precision="highest")


def tiled(rows: Any, largest: int) -> Any:
    """A tree of `[rows, ...]` arrays as `[tiles, rows of a tile, ...]`, padded with zeros."""
    length = len(jax.tree.leaves(rows)[0])
    count = -(-length // largest)
    size = -(-length // count)

    def split(array: Array) -> Array:
        padding = [(0, count * size - length)] + [(0, 0)] * (array.ndim - 1)
        return jnp.pad(array, padding).reshape(count, size, *array.shape[1:])

    return jax.tree.map(split, rows)


def tile(tiles: Any, place: Any) -> Any:
    return jax.tree.map(lambda array: array[place], tiles)


def sum_over_pairs(visit: Visit, rows: Any) -> tuple[Any, Any]:
    """Sum a symmetric function over all ordered pairs of rows, visiting each unordered pair of tiles once.

    `rows` is a tree of `[rows, ...]` arrays, padded here with zeros. `visit(first, second, same)` returns a total
    over the tile, sums for each row of `first`, and sums for each row of `second`; the last two may be `None`.
    Returns the total and the sums by row.
    """
    length = len(jax.tree.leaves(rows)[0])
    largest = CPU_TILE if on_cpu() else ACCELERATOR_TILE
    if length <= largest:
        return visit(rows, rows, True)[:2]
    tiles, count = tiled(rows, largest), -(-length // largest)

    @jax.checkpoint  # a second derivative then keeps no tile either
    def visit_apart(i: Array, j: Array) -> tuple[Any, Any, Any]:
        return visit(tile(tiles, i), tile(tiles, j), False)

    def add_pair(carry: tuple[Any, Any], pair: Any) -> tuple[tuple[Any, Any], None]:
        totals, sums = carry
        i, j = pair
        total, first, second = visit_apart(i, j)
        # One subtotal for each tile of rows keeps float32 rounding from growing with the number of pairs.
        totals = jax.tree.map(lambda old, new: old.at[i].add(2 * new), totals, total)
        return (totals, jax.tree.map(lambda old, a, b: old.at[i].add(a).at[j].add(b), sums, first, second)), None

    diagonal = jax.lax.map(jax.checkpoint(lambda one: visit(one, one, True)[:2]), tiles)
    (totals, sums), _ = jax.lax.scan(add_pair, diagonal, np.stack(np.triu_indices(count, 1), axis=1))
    return jax.tree.map(lambda a: a.sum(0), totals), jax.tree.map(lambda a: a.reshape(-1, *a.shape[2:])[:length], sums)

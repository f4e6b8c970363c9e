"""Choose the kernel's bandwidths from the pooled rows."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfd.mmd.kernels import Kernel
from jaxfd.mmd.tiles import squared_distances, squared_norms, sum_over_pairs


def mean_squared_distance(rows: Array, present: Array) -> Array:
    """The mean over distinct pairs of centred rows: twice their variance, so no pair is formed."""
    return 2 * squared_norms(rows).sum() / jnp.maximum(present.sum() - 1, 1)


def median_squared_distance(rows: Array, present: Array) -> Array:
    """The exact median over distinct pairs, by bisection on the bits of a float: no distance is stored."""
    count = present.sum().astype(rows.dtype)
    pairs = count * (count - 1)  # ordered, so each distance counts twice
    ranks = jnp.stack([pairs / 2, pairs / 2 + 1])  # of the two middle values
    bits = jnp.finfo(rows.dtype).bits
    integer = jnp.dtype(f"int{bits}")

    def refine(place: Array, found: Array) -> Array:
        trial = found | (jnp.ones((), integer) << (bits - 2 - place).astype(integer))

        def visit(first: Any, second: Any, same: bool) -> tuple[Array, None, None]:
            # Non-negative floats sort as their bits do.
            distances = jnp.abs(squared_distances(first[0], second[0], same)).view(integer)
            counted = first[1][:, None] & second[1]
            return jnp.stack([(counted & (distances < limit)).sum(dtype=rows.dtype) for limit in trial]), None, None

        below = sum_over_pairs(visit, (rows, present))[0] - count  # less each row's pair with itself
        return jnp.where(below < ranks, trial, found)

    median = jax.lax.fori_loop(0, bits - 1, refine, jnp.zeros(2, integer)).view(rows.dtype).mean()
    # When most rows coincide the median is only rounding error, which no kernel can use.
    mean = mean_squared_distance(rows, present)
    return jnp.where(median > 16 * jnp.finfo(rows.dtype).eps * mean, median, mean)


RULES = {"mean": mean_squared_distance, "median": median_squared_distance}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class KernelChoice:
    """A caller's checked kernel options. They become a `Kernel` once the rows are known."""

    given: Any  # a centre bandwidth, a vector of all the bandwidths, or None to use `rule`
    weights: Any
    rule: str | None = dataclasses.field(metadata={"static": True})
    name: str = dataclasses.field(metadata={"static": True})
    count: int = dataclasses.field(metadata={"static": True})
    spacing: float = dataclasses.field(metadata={"static": True})

    def kernel(self, rows: Array, present: Array) -> Kernel:
        weights = np.ones(self.count) if self.weights is None else self.weights
        weights = jnp.asarray(weights, rows.dtype)
        if self.rule is None:
            centre = jnp.asarray(self.given, rows.dtype)
            centre = jnp.where(centre > 0, centre, jnp.nan)  # a traced value could not be refused earlier
        else:
            centre = RULES[self.rule](jax.lax.stop_gradient(rows), present)
            centre = jnp.where(centre < jnp.finfo(rows.dtype).tiny * 1e4, 1, centre)  # all rows equal: any will do
        if centre.ndim:
            return Kernel(1 / centre, weights, self.name, doubling=False)
        widest_first = self.spacing ** (np.arange(self.count)[::-1] - self.count // 2)
        # Each squaring doubles the rounding error of the one `exp`, so a long ladder computes its own.
        doubling = self.spacing == 2 and self.count <= 8
        return Kernel(1 / (centre * widest_first.astype(rows.dtype)), weights[::-1], self.name, doubling)

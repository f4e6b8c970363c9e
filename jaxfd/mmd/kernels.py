"""Sums of kernels, as functions of the squared distance."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array

KernelName = Literal["gaussian", "laplacian", "imq", "energy"]


def safe_root(squared: Array) -> Array:
    """A square root whose slope at zero is 0, not infinite, so that coincident rows pull on nothing."""
    zero = squared <= 0
    return jnp.where(zero, 0, jnp.sqrt(jnp.where(zero, 1, squared)))


SHAPES: dict[str, Callable[[Array], Array]] = {
    "gaussian": lambda scaled: jnp.exp(-scaled),
    "laplacian": lambda scaled: jnp.exp(-safe_root(scaled)),
    "imq": lambda scaled: jax.lax.rsqrt(1 + scaled),
    "energy": lambda scaled: -safe_root(scaled),
}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Kernel:
    """`sum_j weights[j] * shape(d^2 * rates[j])`, less its value at zero distance.

    No MMD estimator sees a constant added to the kernel. Without it a row's pair with itself
    contributes nothing, and equal sets give exact zeros.
    """

    rates: Array  # [kernels], one over each bandwidth, widest first if `doubling`
    weights: Array  # [kernels]
    name: str = dataclasses.field(metadata={"static": True})
    doubling: bool = dataclasses.field(metadata={"static": True})

    @property
    def has_cusp(self) -> bool:
        return self.name in ("laplacian", "energy")

    def __call__(self, squared: Array) -> Array:
        shape = SHAPES[self.name]
        if self.name == "energy":  # homogeneous, so its bandwidths only scale it
            return shape(squared) * (self.weights * jnp.sqrt(self.rates)).sum()
        terms = [shape(squared * self.rates[0]) - 1]
        for rate in self.rates[1:]:
            # Half the bandwidth is the square of a Gaussian, so one `exp` serves them all: e^2 - 1 = (e - 1)(e + 1).
            # Given a plain square, XLA would turn it back into another `exp`.
            reuse = self.doubling and self.name == "gaussian"
            terms.append(terms[-1] * (terms[-1] + 2) if reuse else shape(squared * rate) - 1)
        return functools.reduce(jnp.add, map(jnp.multiply, self.weights, terms))

    def with_slope(self, squared: Array) -> tuple[Array, Array]:
        """The kernel and its derivative in the squared distance."""
        return jax.jvp(self, (squared,), (jnp.ones_like(squared),))

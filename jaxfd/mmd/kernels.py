"""Sums of kernels, as functions of the squared distance."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import Array

KernelName = Literal["gaussian", "laplacian", "imq", "energy"]


def safe_root(squared: Array) -> Array:
    """A square root whose slope at zero is 0, not infinite, so that coincident rows pull on nothing."""
    zero = squared <= 0
    return jnp.where(zero, 0, jnp.sqrt(jnp.where(zero, 1, squared)))


# Each bounded kernel is the exponential of one of these, of the squared distance over the bandwidth.
EXPONENTS: dict[str, Callable[[Array], Array]] = {
    "gaussian": lambda scaled: -scaled,
    "laplacian": lambda scaled: -safe_root(scaled),
    "imq": lambda scaled: -jnp.log1p(scaled) / 2,
}
NAMES = (*EXPONENTS, "energy")
WITH_A_CUSP = ("laplacian", "energy")  # at zero distance, where a square root magnifies any error


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Kernel:
    """`sum_j weights[j] * shape((d * sharpness[j])^2)`, less its value at zero distance.

    No MMD estimator sees a constant added to the kernel. Without it a row's pair with itself
    contributes nothing, and equal sets give exact zeros.
    """

    sharpness: Array  # [kernels], one over the root of each bandwidth, widest first if `doubling`
    weights: Array  # [kernels]
    name: str = dataclasses.field(metadata={"static": True})
    doubling: bool = dataclasses.field(metadata={"static": True})
    checked: bool = dataclasses.field(metadata={"static": True})  # whether it may be far wider than the rows

    @property
    def finest(self) -> Any:
        """It hardly changes over squared distances far below this."""
        return 0.0 if self.name in WITH_A_CUSP else jax.lax.stop_gradient(self.sharpness.max() ** -2)

    def __call__(self, squared: Array) -> Array:
        if self.name == "energy":  # homogeneous, so its bandwidths only scale it
            return -safe_root(squared) * (self.weights * self.sharpness).sum()
        terms = [self._shape(squared * self.sharpness[0] ** 2)]
        for sharpness in self.sharpness[1:]:
            # Half the bandwidth is the square of a Gaussian, so one `exp` serves them all: e^2 - 1 = (e - 1)(e + 1).
            # Given a plain square, XLA would turn it back into another `exp`.
            reuse = self.doubling and self.name == "gaussian"
            terms.append(terms[-1] * (terms[-1] + 2) if reuse else self._shape(squared * sharpness**2))
        return functools.reduce(jnp.add, map(jnp.multiply, self.weights, terms, strict=True))

    def _shape(self, scaled: Array) -> Array:
        if self.checked:
            return jnp.expm1(EXPONENTS[self.name](scaled))
        return (jax.lax.rsqrt(1 + scaled) if self.name == "imq" else jnp.exp(EXPONENTS[self.name](scaled))) - 1

    def with_slope(self, squared: Array) -> tuple[Array, Array]:
        """The kernel and its derivative in the squared distance."""
        return jax.jvp(self, (squared,), (jnp.ones_like(squared),))


def joint(kernels: Sequence[Kernel], values: Sequence[Array]) -> tuple[Array, list[Any]]:
    """The product of whole kernels less its value at zero distance, from each one's own `values`; and its derivative in
    each of those."""
    peaks = [kernel.weights.sum() for kernel in kernels]
    whole = [value + peak for value, peak in zip(values, peaks, strict=True)]
    product = values[0]
    for layer in range(1, len(values)):
        product = product * whole[layer] + math.prod(peaks[:layer]) * values[layer]
    return product, [math.prod(whole[:layer] + whole[layer + 1 :]) for layer in range(len(values))]

"""Deep CORAL (Sun and Saenko, 2016)."""

import jax.numpy as jnp
from jax import Array

from jaxfd.methods.base import Method, View


def covariance_gap(source: Array, target: Array) -> Array:
    """`|cov(source) - cov(target)|_F^2 / (4 dim^2)` for features `[batch, dim]`."""
    return jnp.square(jnp.cov(source, rowvar=False) - jnp.cov(target, rowvar=False)).mean() / 4


class CORAL(Method):
    """Match the covariance of the target's features to the merged sources'."""

    paper = "mkdcan"

    def penalties(self, view: View, weight: Array) -> dict[str, Array]:
        return {"coral": weight * covariance_gap(view.source_features, view.target_features)}

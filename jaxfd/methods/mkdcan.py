"""The multi-kernel domain coordinated adaptation network."""

import jax.numpy as jnp
from jax import Array

from jaxfd.methods.base import View
from jaxfd.methods.mkmmd import MKMMD


def disagreement(probs: Array) -> Array:
    """The mean absolute difference of `probs[heads, batch, classes]` over pairs of heads; 0 for one head."""
    heads = len(probs)
    return jnp.abs(probs[:, None] - probs).mean((2, 3)).sum() / max(heads * (heads - 1), 1)


class MKDCAN(MKMMD):
    """Align each source with the target in its own branch, and make the heads agree (Yin et al., Eq. 9)."""

    paper = "mkdcan"
    head_per_source = True

    def penalties(self, view: View, weight: Array) -> dict[str, Array]:
        return super().penalties(view, weight) | {"disagreement": weight * disagreement(view.target_probs)}

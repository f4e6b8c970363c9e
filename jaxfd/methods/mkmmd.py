"""Alignment by MK-MMD."""

from jax import Array

from jaxfd.methods.base import Method, View
from jaxfd.mmd import mk_mmd


class MKMMD(Method):
    """Match the target's features to the merged sources' (the noisy-label paper's Eq. 5)."""

    def penalties(self, view: View, weight: Array) -> dict[str, Array]:
        return {"mmd": weight * mk_mmd(view.source_features, view.target_features)}


class MSDAN(MKMMD):
    """Our reading of a method that Yin et al. name but do not define: MK-MMD on the merged sources."""

    paper = "mkdcan"

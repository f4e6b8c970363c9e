"""Class-conditional alignment (Zhu et al., "Deep Subdomain Adaptation Network", 2021)."""

import jax
from jax import Array

from jaxfd.methods.base import Method, View
from jaxfd.mmd import lmmd


class LMMD(Method):
    """Match source and target class by class, weighing target rows by the network's own predictions."""

    def penalties(self, view: View, weight: Array) -> dict[str, Array]:
        guesses = jax.lax.stop_gradient(view.target_probs[view.head])
        labels = jax.nn.one_hot(view.source_labels, guesses.shape[1])
        return {"lmmd": weight * lmmd(view.source_features, view.target_features, labels, guesses)}

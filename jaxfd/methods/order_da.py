"""The recommended method: class-by-class alignment that assumes nothing about the target's mix of classes."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxfd.methods.base import Method, Survey, View
from jaxfd.mmd import lmmd

LEAST_PROBABILITY = 0.05  # below it, a class has no claim on a window
REFINEMENTS = 3
LEAST_SEPARATION = 0.25  # of two target groups, as a share of the squared distance between their source classes


def _squared_distances(first: Array, second: Array) -> Array:
    return (first * first).sum(1)[:, None] + (second * second).sum(1) - 2 * first @ second.T


def _means(members: Array, rows: Array) -> Array:
    return members.T @ rows / jnp.maximum(members.sum(0), 1)[:, None]


def pseudo_labels(survey: Survey) -> Array:
    """One-hot guesses `[rows, classes]` for the whole target.

    Each class claims the windows that suit it best, however few. The groups are then tidied by k-means on the
    network's inputs, which training cannot bend, and groups that are not distinct there become one. So a class that
    is rare keeps its windows, and a class that is absent cannot take a part of the healthy ones.
    """
    probs, classes = survey.target_probs, survey.target_probs.shape[1]
    centre = survey.target.mean(0)
    source, target = survey.source - centre, survey.target - centre
    claims = jnp.where((probs > LEAST_PROBABILITY) | (probs == probs.max(1, keepdims=True)), probs / probs.max(0), 0)
    members = jax.nn.one_hot(claims.argmax(1), classes)
    for _ in range(REFINEMENTS):
        distances = jnp.where(members.any(0), _squared_distances(target, _means(members, target)), jnp.inf)
        members = jax.nn.one_hot(distances.argmin(1), classes)

    means, sizes = _means(members, target), jnp.maximum(members.sum(0), 1)
    by_chance = jnp.square(target - members @ means).sum(1).mean() / sizes  # a mean of few windows strays by this much
    gaps = _squared_distances(means, means) - by_chance - by_chance[:, None]
    class_means = _means(survey.source_labels, source)
    alike = gaps < LEAST_SEPARATION * _squared_distances(class_means, class_means)
    confidence = (members * probs).sum(0) / sizes
    surest = jnp.where(alike | jnp.eye(classes, dtype=bool), confidence, -1).argmax(1)
    return members @ jax.nn.one_hot(surest[surest], classes)


class OrderDA(Method):
    """Match each group of target windows to its class of the source, by the class-conditional MMD."""

    source_only = "order_only"

    def penalties(self, view: View, weight: Array) -> dict[str, Array]:
        survey = jax.lax.stop_gradient(view.survey())
        guesses = pseudo_labels(survey)
        labels, drawn = jax.nn.one_hot(view.source_labels, guesses.shape[1]), guesses[survey.batch_rows]
        # Pulling on one class alone only bends the others' borders, so it happens just while the network splits it.
        others = ((labels.any(0) & drawn.any(0)).sum() - 1) / (guesses.shape[1] - 1)
        split = (guesses.argmax(1) != survey.target_probs.argmax(1)).mean()
        need = jnp.clip(others + split, 0, 1)
        return {"lmmd": weight * need * lmmd(view.source_features, view.target_features, labels, drawn)}

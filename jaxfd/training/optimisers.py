"""Optimisers as the loop takes them: made inside the step, so that their rates can be traced."""

import dataclasses
import math

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxfd.backend import traceable
from jaxfd.training.options import OptimiserOptions

SCHEDULES = {
    "trapezoid": lambda progress: jnp.minimum(jnp.minimum(0.02 + progress / 0.1, 1), (1 - progress) / 0.4),
    "cosine": lambda progress: (1 + jnp.cos(jnp.pi * progress)) / 2,
    "annealed": lambda progress: (1 + 10 * progress) ** -0.75,
    "constant": lambda progress: 1.0,
}


@traceable
@dataclasses.dataclass(frozen=True)
class Scheduled(OptimiserOptions):
    """One of the built-in optimisers."""

    def at(self, progress: Array) -> optax.GradientTransformation:
        rate, decay = self.learning_rate * SCHEDULES[self.schedule](progress), self.weight_decay
        updates = {
            "sgd": (optax.add_decayed_weights(decay), optax.sgd(rate, self.momentum)),
            "adam": (optax.add_decayed_weights(decay), optax.adam(rate, self.momentum)),
            "adamw": (optax.adamw(rate, self.momentum, weight_decay=decay),),
        }
        clip = optax.identity() if math.isinf(self.clip_norm) else optax.clip_by_global_norm(self.clip_norm)
        return optax.chain(clip, *updates[self.optimiser])


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Given:
    """A caller's own optax optimiser, which keeps its own schedule."""

    transformation: optax.GradientTransformation

    def at(self, progress: Array) -> optax.GradientTransformation:
        return self.transformation

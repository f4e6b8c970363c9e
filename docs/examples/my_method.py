"""A method of your own, compared with the built-in ones."""

import jax.numpy as jnp

import jaxfd
from jaxfd.methods import Method, register


class MeanMatch(Method):
    """Pull the target's mean feature towards the source's."""

    def penalties(self, view, weight):
        gap = view.source_features.mean(0) - view.target_features.mean(0)
        return {"mean_gap": weight * jnp.square(gap).mean()}


register("mean_match", MeanMatch(defaults={"adapt_weight": 0.5}))

small = {"steps": 20, "window": 128, "filters": 8, "depth": 1}  # so that the example takes seconds
study = jaxfd.Study(tasks=["sim_A_B"], methods=["cnn", "mean_match"], seeds=2, settings=small)
results = jaxfd.run_study(study, out="runs/mean_match")
jaxfd.write_report("runs/mean_match")

"""What depends on the kind of device, and how options enter a compiled program."""

import dataclasses
import os
from typing import Any

import jax


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def usable_cores() -> int:
    """In a container or a Slurm job, they are not all of the machine's."""
    import joblib  # a single run never asks

    return joblib.cpu_count()


def compiler_options() -> dict[str, Any]:
    """For the outermost `jit`. XLA's CPU backend drops an optimisation barrier before it fuses, unless told not to,
    and leaves half of a wide vector register unused. Its higher levels of optimisation unroll the random generator,
    which doubles the time to compile and gains nothing."""
    options = {
        "xla_disable_hlo_passes": "cse_barrier_expander",
        "xla_cpu_prefer_vector_width": 512,
        "xla_backend_optimization_level": 1,
    }
    users_own = os.environ.get("XLA_FLAGS", "")  # which these would silently overrule
    return {name: value for name, value in options.items() if name not in users_own} if on_cpu() else {}


def traceable[Kind: type](kind: Kind) -> Kind:
    """Make a dataclass of options a pytree whose leaves are its traced options."""
    fields = dataclasses.fields(kind)
    traced = [field.name for field in fields if field.metadata.get("traced")]
    jax.tree_util.register_dataclass(kind, traced, [field.name for field in fields if field.name not in traced])
    return kind

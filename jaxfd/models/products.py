"""What the two matrix-product convolutions share."""

import jax
import numpy as np
from jax import Array

# Fused with a reshape, a gather or a pad pays a division for each number; kept apart, it copies whole rows.
apart = jax.lax.optimization_barrier


def compiler_options() -> dict[str, str | bool]:
    """For the outermost `jit`. XLA's CPU backend drops `apart` before it fuses, unless told not to."""
    return {"xla_disable_hlo_passes": "cse_barrier_expander"} if jax.default_backend() == "cpu" else {}


def following(constant: np.ndarray, kernel: Array) -> Array:
    """`constant`, batched by `vmap` whenever `kernel` is.

    An unbatched matrix times a batched one puts the run axis in the middle of the result, and moving it back
    copies every activation. With one small copy of the constant for each run it stays in front.
    """
    return constant + 0 * jax.lax.stop_gradient(kernel[(0,) * kernel.ndim])

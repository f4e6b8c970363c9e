"""Random changes to signals and labels."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike


@jax.jit
def with_noise(key: Array, windows: Array | np.ndarray, snr_db: ArrayLike) -> Array:
    """Add white Gaussian noise `snr_db` below each window's own power. An infinite ratio adds none."""

    def noisy() -> Array:
        spread = windows.std(-1, keepdims=True) * 10.0 ** (-jnp.asarray(snr_db) / 20)
        return (windows + spread * jax.random.normal(key, windows.shape, windows.dtype)).astype(windows.dtype)

    return jax.lax.cond(snr_db == jnp.inf, lambda: windows, noisy)  # a small network's step would notice the draw


def rolled(key: Array, windows: Array) -> Array:
    """Shift each window circularly by its own amount, so that no network can learn where its impacts fall."""
    shifts = jax.random.randint(key, windows.shape[:-1], 0, windows.shape[-1])
    return jnp.vectorize(jnp.roll, signature="(time),()->(time)")(windows, shifts)


def noisy_labels(key: Array, labels: Array, classes: int, noise_range: ArrayLike, smoothing: ArrayLike = 0.0) -> Array:
    """Soft labels `[batch, classes]` that move some mass from the true class evenly onto the wrong ones.

    The mass is `smoothing` plus a fresh draw for each sample, uniform on `[0, noise_range]`.
    """
    moved = (smoothing + noise_range * jax.random.uniform(key, labels.shape))[:, None]
    return jnp.where(jax.nn.one_hot(labels, classes, dtype=bool), 1 - moved, moved / (classes - 1))

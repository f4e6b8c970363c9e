"""From raw windows to a network's input."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxfd.transforms import images
from jaxfd.transforms.spectra import log_spectrum, standardised

IMAGE_POINTS = 256
IMAGES = {
    "gadf": images.gadf,
    "gadf_dft": images.gadf_dft,
    "gasf": images.gasf,
    "gasf_dft": images.gasf_dft,
    "rp": images.recurrence_plot,
    "rp_dft": images.recurrence_plot_dft,
}


def encoded(windows: Array, encoding: str, image_size: int, keep_amplitude: bool = False) -> Array:
    """Network input: `[..., length]`, or `[..., image_size, image_size]` for an image encoding."""
    if encoding == "raw":
        return windows - windows.mean(-1, keepdims=True) if keep_amplitude else standardised(windows)
    if encoding == "orders":  # applied before the network, since it needs each window's speed
        return windows
    if encoding == "spectrum":
        return standardised(log_spectrum(windows))
    # The image is made at full size and then shrunk: averaging the signal further would filter its faults away.
    image = IMAGES[encoding](standardised(windows), min(IMAGE_POINTS, windows.shape[-1]))
    return resized(image, image_size)  # not standardised: its overall level tells impulsive windows from smooth ones


def resized(images: Array, size: int) -> Array:
    """`jax.image.resize` with antialiased linear weights, as two products that never transpose the large image."""
    side = images.shape[-1]
    with jax.ensure_compile_time_eval():
        weights = jax.image.resize(jnp.eye(side), (side, size), "linear")
    return jnp.broadcast_to(weights.T, (*images.shape[:-2], size, side)) @ (images @ weights)

"""Windows as images, and the spectra of those images."""

import functools
import numbers
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfd.mmd.kernels import safe_root


def segment_means(windows: Array, size: int) -> Array:
    """Average `[..., time]` down to `size` points, over segments with edges `floor(i * time / size)`.

    >>> segment_means(jnp.arange(10.0), 4).tolist()
    [0.5, 3.0, 5.5, 8.0]
    """
    time = windows.shape[-1]
    if time % size == 0:
        return windows.reshape(*windows.shape[:-1], size, time // size).mean(-1)
    edges = np.arange(size + 1) * time // size
    places = edges[:-1, None] + np.arange(np.diff(edges).max())
    members = jnp.where(places < edges[1:, None], windows[..., np.minimum(places, time - 1)], 0)
    return members.sum(-1) / np.diff(edges).astype(windows.dtype)


def _without_offset(windows: Any) -> Any:
    """JAX would round NumPy's 64-bit numbers to float32 as they are, and an offset would swallow their digits."""
    is_wide = isinstance(windows, np.ndarray) and windows.dtype.kind in "if" and windows.dtype.itemsize == 8
    return (windows - windows[..., :1]).astype(float) if is_wide and windows.ndim else windows


def _encoding(image: Callable[[Array], Array]) -> Callable[..., Array]:
    """Turn a function of the averaged points into a checked, compiled function of `(windows, size=None)`."""

    @functools.partial(jax.jit, static_argnames="size")
    def compiled(windows: Array, size: int) -> Array:
        windows = windows.astype(jnp.result_type(windows, jnp.float32))
        # No encoding sees an offset. Without it a flat window stays exactly flat through uneven segments.
        return image(segment_means(windows - windows[..., :1], size))

    def encode(windows: Any, size: int | None = None) -> Array:
        windows = jnp.asarray(_without_offset(windows))
        if windows.ndim == 0 or windows.shape[-1] == 0:
            raise ValueError(f"windows must have shape [..., time] with some samples, not {windows.shape}")
        time = windows.shape[-1]
        if time == 1:
            raise ValueError(f"time is the last axis, and {windows.shape} has one sample there: transpose it")
        if isinstance(size, jax.core.Tracer):
            raise ValueError("size decides the image's shape, so it cannot be traced: use static_argnames='size'")
        if size is not None and not (isinstance(size, numbers.Integral) and 1 <= size <= time):
            raise ValueError(f"size must be a whole number from 1 to the window's {time} samples, not {size!r}")
        return compiled(windows, size or time)

    encode.__name__, encode.__qualname__, encode.__doc__ = image.__name__, image.__qualname__, image.__doc__
    return encode


def _polar(points: Array) -> tuple[Array, Array]:
    """The points rescaled to [-1, 1] as cosines, and their sines. A flat window has cosine 0."""
    low, high = points.min(-1, keepdims=True), points.max(-1, keepdims=True)
    flat = high == low
    above, below = ((points - low) / jnp.where(flat, 1, high - low), (high - points) / jnp.where(flat, 1, high - low))
    # 1 - cos^2 = 4 * above * below, which stays accurate near the extremes.
    return above - below, jnp.where(flat, 1, 2 * safe_root(above * below))


def _outer(rows: Array, columns: Array) -> Array:
    return rows[..., :, None] * columns[..., None, :]


@_encoding
def gadf(points: Array) -> Array:
    """The Gramian angular difference field, `sin(a_i - a_j)`, where `cos(a)` is the signal rescaled to [-1, 1].

    Like each encoding, it maps `windows[..., time]` to `[..., size, size]`. The signal is first averaged down to `size`
    points; with no `size`, every sample is a point.

    >>> gadf([-1, 0, 1]).astype(int).tolist()
    [[0, 1, 0], [-1, 0, 1], [0, -1, 0]]
    """
    cos, sin = _polar(points)
    return _outer(sin, cos) - _outer(cos, sin)


@_encoding
def gasf(points: Array) -> Array:
    """The Gramian angular summation field, `cos(a_i + a_j)`."""
    cos, sin = _polar(points)
    return _outer(cos, cos) - _outer(sin, sin)


@_encoding
def recurrence_plot(points: Array) -> Array:
    """The recurrence plot with no threshold, `abs(x_i - x_j)`, in the signal's own units."""
    return jnp.abs(points[..., :, None] - points[..., None, :])


def _centred_dft(values: Array) -> tuple[Array, Array]:
    """The real and imaginary parts of `fftshift(fft(values))` along the last axis.

    As a matrix product it costs less than the image does, and it avoids XLA's CPU FFT, which can deadlock
    when several run side by side on few cores.
    """
    size = values.shape[-1]
    angle = 2 * np.pi * np.outer(np.arange(size), np.arange(size) - size // 2) / size
    # Transforming the mean apart keeps its rounding error out of the other, far smaller, bins.
    mean = values.mean(-1, keepdims=True)
    real, imaginary = (
        jnp.matmul(values - mean, part.astype(values.dtype), precision="highest")
        for part in (np.cos(angle), -np.sin(angle))
    )
    return jnp.where(np.arange(size) == size // 2, size * mean, real), imaginary


def _log_magnitude(real: Array, imaginary: Array) -> Array:
    # `log1p` is several times slower, and gains nothing at the scale of these spectra's rounding error.
    return jnp.log(1 + safe_root(real * real + imaginary * imaginary))


def _difference_spectrum(*factors: tuple[Array, Array]) -> Array:
    """The log magnitude of `A B' - C D'`, for complex vectors given as real and imaginary parts."""
    (ar, ai), (br, bi), (cr, ci), (dr, di) = factors
    real = _outer(ar, br) - _outer(ai, bi) - _outer(cr, dr) + _outer(ci, di)
    return _log_magnitude(real, _outer(ar, bi) + _outer(ai, br) - _outer(cr, di) - _outer(ci, dr))


@_encoding
def gadf_dft(points: Array) -> Array:
    """`log1p(abs(fftshift(fft2(gadf))))`. The field is `s c' - c s'`, so two 1-D transforms give its spectrum."""
    cos, sin = map(_centred_dft, _polar(points))
    return _difference_spectrum(sin, cos, cos, sin)


@_encoding
def gasf_dft(points: Array) -> Array:
    """`log1p(abs(fftshift(fft2(gasf))))`. The field is `c c' - s s'`, so two 1-D transforms give its spectrum."""
    cos, sin = map(_centred_dft, _polar(points))
    return _difference_spectrum(cos, cos, sin, sin)


@_encoding
def recurrence_plot_dft(points: Array) -> Array:
    """`log1p(abs(fftshift(fft2(recurrence_plot))))`."""
    plot, size = recurrence_plot(points), points.shape[-1]
    # The real Hartley transform takes two products where the complex one takes six. It is computed on frequencies
    # that are symmetric about zero, so that a flip negates them.
    frequencies = np.arange(-(size // 2), size // 2 + 1)
    angle = 2 * np.pi * np.outer(np.arange(size), frequencies) / size
    basis = (np.cos(angle) + np.sin(angle)).astype(plot.dtype)
    mean = plot.mean((-2, -1), keepdims=True)
    left = jnp.broadcast_to(basis.T, (*plot.shape[:-2], *basis.T.shape))
    hartley = jnp.matmul(left, jnp.matmul(plot - mean, basis, precision="highest"), precision="highest")
    real = (hartley[..., ::-1, :] + hartley[..., ::-1]) / 2
    real = jnp.where(np.outer(frequencies == 0, frequencies == 0), size**2 * mean, real)
    return _log_magnitude(real, (hartley - hartley[..., ::-1, ::-1]) / 2)[..., :size, :size]


IMAGES = {
    "gadf": gadf,
    "gadf_dft": gadf_dft,
    "gasf": gasf,
    "gasf_dft": gasf_dft,
    "rp": recurrence_plot,
    "rp_dft": recurrence_plot_dft,
}


def resized(images: Array, size: int) -> Array:
    """`jax.image.resize` with antialiased linear weights, in a form that never transposes the large image."""
    side = images.shape[-1]
    distances = np.arange(side)[:, None] + 0.5 - (np.arange(size) + 0.5) * side / size
    triangle = np.maximum(1 - np.abs(distances) / max(side / size, 1), 0)
    weights = (triangle / triangle.sum(0)).astype(images.dtype)
    # A new row is a sum of the few rows near it, where a product would multiply all the others by zero.
    near = np.argsort(weights == 0, axis=0, stable=True)[: np.count_nonzero(weights, axis=0).max()]
    terms = (images[..., rows, :] * weights[rows, np.arange(size), None] for rows in near)
    return functools.reduce(jnp.add, terms) @ weights

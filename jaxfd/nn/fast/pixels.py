"""Gather whole pixels `[batch, channel]` by a fixed table. The gradients are gathers too: scatters are slow."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfd.nn.fast.products import barrier

OUTSIDE = -1


def patch_places(side: int, taps: int, stride: int, count: int, padding: int) -> np.ndarray:
    """`[taps^2, count^2]`: the flat place, in a square map, of each tap of each patch."""
    line = np.arange(taps)[:, None] + stride * np.arange(count) - padding
    row, column = line[:, None, :, None], line[None, :, None, :]
    inside = (row >= 0) & (row < side) & (column >= 0) & (column < side)
    return np.where(inside, row * side + column, OUTSIDE).reshape(taps**2, count**2)


def _readers(places: np.ndarray, pixels: int) -> np.ndarray:
    """`[most readers, pixels]`: the flat places in the table that name each pixel."""
    used = np.flatnonzero(places != OUTSIDE)
    used = used[np.argsort(places.ravel()[used], kind="stable")]
    pixel = places.ravel()[used]
    rank = np.arange(len(used)) - np.searchsorted(pixel, pixel)
    readers = np.full((rank.max() + 1, pixels), OUTSIDE)
    readers[rank, pixel] = used
    return readers


def gather(pixels: Array, places: np.ndarray, outside: float = 0) -> Array:
    values = pixels.at[np.maximum(places, 0)].get(mode="promise_in_bounds")
    return values if places.min() >= 0 else jnp.where(places[..., None, None] == OUTSIDE, outside, values)


def take(pixels: Array, places: np.ndarray) -> Array:
    """`pixels[places]`, with zeros for places outside the map."""
    count = len(pixels)

    @jax.custom_vjp
    def forward(pixels: Array) -> Array:
        return barrier(gather(barrier(pixels), places))

    def backward(_: None, gradient: Array) -> tuple[Array]:
        flat = barrier(gradient.reshape(-1, *gradient.shape[-2:]))
        return (barrier(functools.reduce(jnp.add, (gather(flat, row) for row in _readers(places, count)))),)

    forward.defvjp(lambda pixels: (forward(pixels), None), backward)
    return forward(pixels)


def max_of(pixels: Array, places: np.ndarray) -> Array:
    """The largest of `pixels[places[tap]]` over the taps. The gradient goes to the first tap that reaches it."""
    count, patches = len(pixels), places.shape[1]

    def with_winner(pixels: Array) -> tuple[Array, Array]:
        pixels = barrier(pixels)
        taps = [gather(pixels, row, -np.inf) for row in places]
        largest = barrier(functools.reduce(jnp.maximum, taps))
        winner = jnp.zeros(largest.shape, jnp.int8)
        for tap in reversed(range(len(taps))):
            winner = jnp.where(taps[tap] == largest, tap, winner)
        return largest, barrier(winner)

    def backward(winner: Array, gradient: Array) -> tuple[Array]:
        def share(readers: np.ndarray) -> Array:
            tap, patch = np.divmod(readers, patches)  # tap -1, which never wins, where there is no reader
            return jnp.where(gather(winner, patch) == tap.astype(np.int8)[:, None, None], gather(gradient, patch), 0)

        gradient = barrier(gradient)
        return (barrier(functools.reduce(jnp.add, map(share, _readers(places, count)))),)

    forward = jax.custom_vjp(lambda pixels: with_winner(pixels)[0])
    forward.defvjp(with_winner, backward)
    return forward(pixels)

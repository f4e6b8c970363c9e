"""The `orders` encoding is too costly to repeat at every step, so it is applied once, before the loop."""

import functools

import jax
import numpy as np
from jax import Array

from jaxfd.settings import Settings
from jaxfd.training.problem import Problem
from jaxfd.training.run import Stream, stream_key
from jaxfd.transforms.chunks import in_chunks
from jaxfd.transforms.noise import with_noise
from jaxfd.transforms.orders import matching_snr_db, noise_share, order_features

SLIP = 0.015  # how far a fault's order, or a nominal speed, may be off
UNKNOWN_SPEED_RATIO = 2.1  # the widest change of speed that training imitates when no speed is given


def front_end(settings: Settings) -> functools.partial[Array]:
    """From windows and their lengths in shaft turns to the network's input."""
    return functools.partial(
        order_features, spectrum_weight=settings.spectrum_weight, envelope_weight=settings.envelope_weight
    )


def network_input(settings: Settings, windows: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Every other encoding is part of the network, which takes the windows themselves."""
    return in_chunks(front_end(settings), windows, turns) if settings.encoding == "orders" else windows


def encoded_problem(settings: Settings, seed: int, problem: Problem, turns: Problem) -> Problem:
    """The problem as the loop takes it. `turns` has each window's length in shaft turns in place of its samples."""
    if settings.encoding != "orders":
        return problem
    (source, _), target = problem.merged(), problem.target
    noise_key, match_key, speed_key = jax.random.split(stream_key(seed, Stream.SOURCE_NOISE), 3)
    snr_db = np.full(len(source), settings.source_snr_db, np.float32)
    if len(target):
        target = _noisy(
            stream_key(seed, Stream.TARGET_NOISE), target, np.full(len(target), settings.snr_db, np.float32)
        )
        if settings.match_noise == "target":
            shares = in_chunks(noise_share, source), in_chunks(noise_share, target)
            snr_db = np.minimum(snr_db, matching_snr_db(match_key, *shares))
        target = network_input(settings, target, turns.target[:, 0])
    stretched = turns.merged()[0][:, 0] * _speed_ratios(speed_key, len(source), settings) ** settings.speed_jitter
    source = network_input(settings, _noisy(noise_key, source, snr_db), stretched)
    sources = zip(np.split(source, problem.counts.cumsum()[:-1]), problem.labels, problem.counts, strict=True)
    return Problem.of([(rows, labels[:count]) for rows, labels, count in sources], target.reshape(-1, source.shape[1]))


def _speed_ratios(key: Array, count: int, settings: Settings) -> np.ndarray:
    """With no speed given, half the windows stand for any speed, and half for nearly their own."""
    spread = SLIP if settings.speed == "rpm" else np.resize([np.log(UNKNOWN_SPEED_RATIO), 3 * SLIP], count)
    return np.exp(spread * np.asarray(jax.random.uniform(key, (count,), minval=-1)), dtype=np.float32)


@jax.jit
def _noisy_rows(key: Array, windows: Array, snr_db: Array, rows: Array) -> Array:
    return jax.vmap(lambda row, *own: with_noise(jax.random.fold_in(key, row), *own))(rows, windows, snr_db)


def _noisy(key: Array, windows: np.ndarray, snr_db: np.ndarray) -> np.ndarray:
    if np.isinf(snr_db).all():
        return windows
    return in_chunks(functools.partial(_noisy_rows, key), windows, snr_db, np.arange(len(windows)))

"""Time contenders in alternation, so that a busy moment on the machine falls on all of them."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import torch

DEVICE = "cuda" if jax.default_backend() == "gpu" and torch.cuda.is_available() else "cpu"
SHORTEST_SAMPLE_SECONDS = 0.05

type Contender = Callable[[], Any]


class Timing(NamedTuple):
    first: float  # seconds for the first call, which compiles
    steady: float  # the median of the later ones


def _seconds(calls: Sequence[Contender]) -> float:
    """For each call. Both libraries may queue work, as in a training loop."""
    started = time.perf_counter()
    jax.block_until_ready([call() for call in calls])
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return (time.perf_counter() - started) / len(calls)


def _sample(call: Contender, waiting: bool) -> float:
    """A call too short to time alone is repeated."""
    if (once := _seconds([call])) > SHORTEST_SAMPLE_SECONDS:
        return once
    repeats = 1 + int(SHORTEST_SAMPLE_SECONDS / once)
    return statistics.median(_seconds([call]) for _ in range(repeats)) if waiting else _seconds([call] * repeats)


def race(contenders: Mapping[str, Contender], rounds: int, waiting: bool = False) -> dict[str, Timing]:
    """With `waiting`, each call's result is awaited before the next."""
    first = {name: _seconds([call]) for name, call in contenders.items()}
    samples = [{name: _sample(call, waiting) for name, call in contenders.items()} for _ in range(rounds)]
    return {name: Timing(first[name], statistics.median(sample[name] for sample in samples)) for name in contenders}


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:,.0f}" if seconds >= 0.1 else f"{1e3 * seconds:.3g}"

"""Time contenders in alternation, so that a busy moment on the machine falls on all of them."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import torch

DEVICE = "cuda" if jax.default_backend() == "gpu" and torch.cuda.is_available() else "cpu"
SHORTEST_SAMPLE_SECONDS = 0.05

Contender = Callable[[], Any]


class Timing(NamedTuple):
    first: float  # seconds for the first call, which compiles
    steady: float  # the median of the later ones


def _seconds(call: Contender, repeats: int = 1) -> float:
    started = time.perf_counter()
    jax.block_until_ready([call() for _ in range(repeats)])  # both libraries may queue work, as in a training loop
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return (time.perf_counter() - started) / repeats


def _sample(call: Contender) -> float:
    """A call too short to time alone is repeated."""
    once = _seconds(call)
    return once if once > SHORTEST_SAMPLE_SECONDS else _seconds(call, 1 + int(SHORTEST_SAMPLE_SECONDS / once))


def race(contenders: Mapping[str, Contender], rounds: int) -> dict[str, Timing]:
    first = {name: _seconds(call) for name, call in contenders.items()}
    samples = [{name: _sample(call) for name, call in contenders.items()} for _ in range(rounds)]
    return {name: Timing(first[name], statistics.median(sample[name] for sample in samples)) for name in contenders}


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:,.0f}" if seconds >= 0.1 else f"{1e3 * seconds:.3g}"

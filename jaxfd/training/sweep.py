"""Many runs of one shape in one compiled program."""

import functools
import time
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import psutil

from jaxfd.models.products import compiler_options
from jaxfd.training.run import Inputs, State, Trainer

LONGEST_SCAN = 20
WIDEST = 64
MEMORY_SHARE = 0.8


def scan_length(steps: int) -> int:
    """Steps between returns to the host. It divides `steps`, so that one program serves the whole run."""
    return max(length for length in range(1, min(LONGEST_SCAN, max(steps // 10, 1)) + 1) if steps % length == 0)


def stacked(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: jnp.asarray(np.stack(leaves)), *trees)


def shapes(inputs: Inputs) -> tuple[tuple[int, ...], ...]:
    """Runs can share a program only if these agree."""
    return tuple(np.shape(leaf) for leaf in jax.tree.leaves(inputs))


class Program:
    """A trainer's scan for `width` runs: side by side under `vmap`, or one after the other.

    By default only accelerators use `vmap`. On a CPU it gains nothing, since one run already fills the cores, and
    a run's rounding then depends on its companions, so a resumed sweep would not repeat an uninterrupted one.
    """

    def __init__(self, trainer: Trainer, example: Inputs, width: int, steps: int, vmap: bool | None = None) -> None:
        started = time.perf_counter()
        inputs = jax.eval_shape(lambda one: jax.tree.map(lambda leaf: jnp.stack([leaf] * width), one), example)
        self.init = jax.jit(jax.vmap(trainer.init)).lower(inputs).compile()
        self.state_shape: State = self.init.out_info
        one = functools.partial(trainer.advance, steps=steps)

        def in_turn(*runs: Any) -> Any:
            return jax.lax.map(lambda run: one(*run), runs)

        advance = jax.vmap(one) if (jax.default_backend() != "cpu" if vmap is None else vmap) else in_turn
        self.advance = jax.jit(advance, donate_argnums=0).lower(self.state_shape, inputs).compile(compiler_options())
        self.width, self.steps, self.compile_seconds = width, steps, time.perf_counter() - started

    @property
    def bytes_needed(self) -> int:
        memory: Any = self.advance.memory_analysis()
        return memory.temp_size_in_bytes + 2 * memory.argument_size_in_bytes  # one copy is for checkpoints


def bytes_free() -> int:
    stats = jax.local_devices()[0].memory_stats()
    free = stats["bytes_limit"] - stats["bytes_in_use"] if stats else psutil.virtual_memory().available
    return int(MEMORY_SHARE * free)


def default_width() -> int:
    """A CPU gains nothing from more than one. An accelerator takes as many as fit."""
    return 1 if jax.default_backend() == "cpu" else WIDEST


def even_width(runs: int, most: int) -> int:
    """The smallest width that needs no more turns than `most` does, so that the last turn is nearly full."""
    turns = -(-runs // most)
    return -(-runs // turns)

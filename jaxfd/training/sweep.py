"""Many runs of one shape in one compiled program."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import psutil
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxfd.models.products import compiler_options, on_cpu
from jaxfd.training.run import Inputs, State, Trainer

LONGEST_SCAN = 20
WIDEST = 32
MEMORY_SHARE = 0.8


def scan_length(steps: int) -> int:
    """Steps between returns to the host. It divides `steps`, so that one program serves the whole run."""
    return max(length for length in range(1, min(LONGEST_SCAN, max(steps // 10, 1)) + 1) if steps % length == 0)


def stacked(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def _gains_from_vmap(trainer: Trainer) -> bool:
    """On a CPU one run already fills the cores, and on a GPU one run on large images does."""
    return not on_cpu() and trainer.network.all_products


class Program:
    """A trainer's scan for `width` runs, which are shared among the local devices.

    On one device the runs go side by side under `vmap`, or one after the other. Under `vmap` a run's rounding depends
    on its companions, so only the other form repeats an interrupted sweep to the last bit.
    """

    def __init__(self, trainer: Trainer, example: Inputs, width: int, steps: int, vmap: bool | None = None) -> None:
        started = time.perf_counter()
        devices = jax.local_devices()[: even_width(width, jax.local_device_count())]
        self.width, self.steps = -(-width // len(devices)) * len(devices), steps
        self.sharding = NamedSharding(Mesh(devices, "runs"), PartitionSpec("runs"))
        inputs = jax.eval_shape(lambda one: jax.tree.map(lambda leaf: jnp.stack([leaf] * self.width), one), example)
        side_by_side = _gains_from_vmap(trainer) if vmap is None else vmap

        def compiled(function: Callable[..., Any], *runs: Any, **options: Any) -> Any:
            def on_device(*runs: Any) -> Any:
                if self.width == len(devices):  # a loop over one run would only copy its state
                    return jax.tree.map(lambda leaf: leaf[None], function(*jax.tree.map(lambda leaf: leaf[0], runs)))
                return jax.vmap(function)(*runs) if side_by_side else jax.lax.map(lambda run: function(*run), runs)

            spec = self.sharding.spec
            shared = jax.shard_map(on_device, mesh=self.sharding.mesh, in_specs=spec, out_specs=spec, check_vma=False)
            return jax.jit(shared, in_shardings=self.sharding, **options).lower(*runs).compile(compiler_options())

        self.init = compiled(trainer.init, inputs)
        self.state_shape: State = self.init.out_info
        one = functools.partial(trainer.advance, steps=steps)
        self.advance = compiled(one, self.state_shape, inputs, donate_argnums=0)
        self.compile_seconds = time.perf_counter() - started

    def placed(self, runs: Any) -> Any:
        """Stacked runs, on the devices that will train them."""
        return jax.device_put(runs, self.sharding)

    @property
    def bytes_needed(self) -> int:
        """On each device, or in all if the devices share the host's memory."""
        memory: Any = self.advance.memory_analysis()
        each = memory.temp_size_in_bytes + 2 * memory.argument_size_in_bytes  # one copy is for checkpoints
        return each * self.sharding.num_devices if on_cpu() else each


@jax.jit
def _slot(runs: Any, slot: int) -> Any:
    return jax.tree.map(lambda leaf: leaf[slot], runs)


def one_run(runs: Any, slot: int) -> Any:
    """A copy of one run's part, on the first device."""
    return jax.device_put(_slot(runs, slot), jax.local_devices()[0])


def bytes_free() -> int:
    stats = jax.local_devices()[0].memory_stats()
    free = stats["bytes_limit"] - stats["bytes_in_use"] if stats else psutil.virtual_memory().available
    return int(MEMORY_SHARE * free)


def default_width(trainer: Trainer) -> int:
    """One run for each device, or as many as fit where they can go side by side."""
    return jax.local_device_count() * (WIDEST if _gains_from_vmap(trainer) else 1)


def even_width(runs: int, most: int) -> int:
    """The smallest width that needs no more turns than `most` does, so that the last turn is nearly full."""
    turns = -(-runs // most)
    return -(-runs // turns)

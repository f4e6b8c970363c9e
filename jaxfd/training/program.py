"""Many runs of one shape in one compiled program."""

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import Jaxpr, subjaxprs
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxfd.backend import compiler_options, on_cpu, usable_cores
from jaxfd.training.data import TrainingData
from jaxfd.training.trainer import State, Trainer

KEPT_PROGRAMS = 32
BY_RUN, SHARED = PartitionSpec("runs"), PartitionSpec()

type Lanes = list[Any]
"""The runs' parts, stacked, for each call of the compiled code."""


class Seeded(NamedTuple):
    """With the data, what differs between runs that share a compiled program."""

    seed: Any
    trainer: Trainer

    @classmethod
    def of(cls, seed: int, trainer: Trainer) -> Seeded:
        return cls(np.uint32(seed), jax.tree.map(np.float32, trainer))


class Shapes(NamedTuple):
    """What names a compiled program: a run and its data, without their values."""

    tree: Any
    leaves: tuple[jax.ShapeDtypeStruct, ...]

    @classmethod
    def of(cls, run: Seeded, data: TrainingData) -> Shapes:
        leaves, tree = jax.tree.flatten((run, data))
        return cls(tree, tuple(jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves))

    def arguments(self) -> tuple[Seeded, TrainingData]:
        return jax.tree.unflatten(self.tree, self.leaves)


def stacked(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def one_run(runs: Any, slot: int) -> Any:
    """A copy of one run's part, on the host."""
    return jax.tree.map(lambda leaf: np.array(np.asarray(leaf)[slot]), runs)


def even_width(runs: int, most: int) -> int:
    """The smallest width that needs no more batches than `most` does, so that the last batch is nearly full."""
    batches = -(-runs // most)
    return -(-runs // batches)


def _init(run: Seeded, data: TrainingData) -> State:
    return run.trainer.init(jax.random.key(run.seed), data)


def _step(state: State, run: Seeded, data: TrainingData) -> tuple[State, dict[str, Array]]:
    return run.trainer.step(jax.random.key(run.seed), state, data)


def _steps(state: State, run: Seeded, data: TrainingData, count: Array | int) -> tuple[State, dict[str, Array]]:
    step = jax.jit(functools.partial(_step))  # traced once, for the names of its terms and for the loop

    def one_more(_: Array, so_far: tuple[State, Any]) -> tuple[State, Any]:
        state, terms = step(so_far[0], run, data)
        return state, jax.tree.map(lambda mean, term: mean + term / count, so_far[1], terms)

    nothing = jax.tree.map(lambda term: jnp.zeros(term.shape), step.eval_shape(state, run, data)[1])
    return jax.lax.fori_loop(0, count, one_more, (state, nothing))


def _primitives(jaxpr: Jaxpr) -> Iterator[str]:
    yield from (equation.primitive.name for equation in jaxpr.eqns)
    for inner in subjaxprs(jaxpr):
        yield from _primitives(inner)


@functools.lru_cache(maxsize=KEPT_PROGRAMS)
def has_plain_convolutions(shapes: Shapes) -> bool:
    """Those are slow under `vmap`, and on a CPU they are ten times slower inside any compiled loop."""
    run, data = shapes.arguments()
    if run.trainer.network.value.all_products:
        return False
    return "conv_general_dilated" in _primitives(jax.make_jaxpr(functools.partial(_init))(run, data).jaxpr)


def gains_from_vmap(shapes: Shapes) -> bool:
    """A CPU does better with a thread for each run, and one run through cuDNN fills a GPU."""
    return not on_cpu() and not has_plain_convolutions(shapes)


class Code:
    """The first state and the steps of `width` runs, which are shared among the local devices.

    On one device the runs go side by side under `vmap`, or one after the other. It compiles in the background. With no
    `steps`, each call says how many it takes.
    """

    def __init__(self, shapes: Shapes, width: int, steps: int | None, shared_data: bool, vmap: bool) -> None:
        self._started, self._seconds = time.perf_counter(), [0.0]
        devices = jax.local_devices()[: even_width(width, jax.local_device_count())]
        self.width, self.mesh = -(-width // len(devices)) * len(devices), Mesh(devices, "runs")
        self.stepwise = on_cpu() and has_plain_convolutions(shapes)
        self._side_by_side = vmap or self.stepwise

        def advance(state: State, run: Seeded, data: TrainingData, count: Array) -> Any:
            return _step(state, run, data) if self.stepwise else _steps(state, run, data, steps or count)

        run, data = shapes.arguments()
        inputs = self._widened(run), data if shared_data else self._widened(data)
        specs = BY_RUN, SHARED if shared_data else BY_RUN
        init = self._traced(_init, inputs, specs).lower()
        self._init, self.state_shape = self._compiling(init), init.out_info
        arguments = self.state_shape, *inputs, jax.ShapeDtypeStruct((), np.int32)
        traced = self._traced(advance, arguments, (BY_RUN, *specs, SHARED), donate_argnums=0)
        self._advance = self._compiling(traced.lower())
        # Each of XLA's CPU transforms waits for other threads, so several at once can wait for ever.
        self.runs_alone = "fft" in _primitives(traced.jaxpr.jaxpr)

    def _widened(self, tree: Any) -> Any:
        return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((self.width, *leaf.shape), leaf.dtype), tree)

    def _traced(self, function: Callable[..., Any], arguments: Any, specs: tuple[Any, ...], **options: Any) -> Any:
        def on_device(*arguments: Any) -> Any:
            def one(own: dict[int, Any]) -> Any:
                return function(*(own.get(place, argument) for place, argument in enumerate(arguments)))

            own = {place: arguments[place] for place, spec in enumerate(specs) if spec == BY_RUN}
            if self.width == self.mesh.size:  # a loop over one run would only copy its state
                return jax.tree.map(lambda leaf: leaf[None], one(jax.tree.map(lambda leaf: leaf[0], own)))
            return jax.vmap(one)(own) if self._side_by_side else jax.lax.map(one, own)

        spread = jax.shard_map(on_device, mesh=self.mesh, in_specs=specs, out_specs=BY_RUN, check_vma=False)
        shardings = [NamedSharding(self.mesh, spec) for spec in specs]
        return jax.jit(spread, in_shardings=shardings, **options).trace(*arguments)

    def _compiling(self, lowered: jax.stages.Lowered) -> Future[jax.stages.Compiled]:
        def compiled() -> jax.stages.Compiled:
            result = lowered.compile(compiler_options())
            self._seconds.append(time.perf_counter() - self._started)
            return result

        return ThreadPoolExecutor(1).submit(compiled)

    @property
    def init(self) -> jax.stages.Compiled:
        return self._init.result()

    @property
    def advance(self) -> jax.stages.Compiled:
        return self._advance.result()

    def wait(self) -> None:
        """Until it is compiled. A failure is raised where the code is used."""
        wait([self._init, self._advance])

    def claim_seconds(self) -> float:
        """How long it took to make. Only the first to ask is told, since later runs did not wait for it."""
        self._init.result(), self._advance.result()
        seconds, self._seconds = max(self._seconds), [0.0]
        return seconds


code = functools.lru_cache(maxsize=KEPT_PROGRAMS)(Code)


class Program:
    """`steps` steps of `width` runs. With `shared_data`, they all read one copy of the data.

    On a CPU each run has a thread, and calls the same code whatever the width, so its result depends on neither its
    companions nor the steps between returns. Under `vmap` a run's rounding depends on its companions.
    """

    def __init__(
        self, shapes: Shapes, width: int, steps: int, shared_data: bool = False, vmap: bool | None = None
    ) -> None:
        vmap = gains_from_vmap(shapes) if vmap is None else vmap
        lanes = width if on_cpu() and jax.local_device_count() == 1 and not vmap else 1
        # A GPU runs a loop of known length without asking the host at each step.
        self.code = code(shapes, width // lanes, None if on_cpu() else steps, shared_data, vmap)
        self.width, self.steps, self.state_shape = lanes * self.code.width, steps, self.code.state_shape
        self._threads = 1 if lanes == 1 or self.code.runs_alone else min(lanes, usable_cores())

    def placed(self, runs: Sequence[Any]) -> Lanes:
        """Up to `width` runs' parts, on the devices that will train them.

        A lane's spare slots repeat its last run: the code's shape, and so its rounding, then never changes.
        """
        size, sharding = self.code.width, NamedSharding(self.code.mesh, BY_RUN)
        lanes = (runs[start : start + size] for start in range(0, len(runs), size))
        return [jax.device_put(stacked([*lane, *[lane[-1]] * (size - len(lane))]), sharding) for lane in lanes]

    def shared(self, data: TrainingData) -> Lanes:
        return [jax.device_put(data, NamedSharding(self.code.mesh, SHARED))] * self.width

    def one_run(self, lanes: Lanes, slot: int) -> Any:
        lane, place = divmod(slot, self.code.width)
        return one_run(lanes[lane], place)

    def init(self, runs: Lanes, data: Lanes) -> Lanes:
        return self._on_each_lane(lambda *lane: jax.block_until_ready(self.code.init(*lane)), runs, data)

    def advance(self, states: Lanes, runs: Lanes, data: Lanes) -> tuple[Lanes, dict[str, np.ndarray]]:
        """The next states, and each run's mean of each term of the loss over these steps."""
        advanced, terms = zip(*self._on_each_lane(self._advance_lane, states, runs, data), strict=True)
        return list(advanced), jax.tree.map(lambda *values: np.concatenate(values), *terms)

    def _advance_lane(self, state: State, runs: Seeded, data: TrainingData) -> tuple[State, dict[str, np.ndarray]]:
        terms = []
        for _ in range(self.steps if self.code.stepwise else 1):
            state, found = self.code.advance(state, runs, data, np.int32(self.steps))
            terms.append(found)
        return state, jax.tree.map(lambda *values: np.mean(values, axis=0), *jax.device_get(terms))

    def _on_each_lane(self, function: Callable[..., Any], *parts: Lanes) -> Lanes:
        if self._threads == 1:
            return list(map(function, *parts, strict=False))  # shared data may be listed for spare lanes
        return list(ThreadPoolExecutor(self._threads).map(function, *parts))  # not joined, so Ctrl-C need not wait

    @property
    def bytes_needed(self) -> int:
        """On each device, or in all if the devices share the host's memory."""
        memory: Any = self.code.advance.memory_analysis()
        held = 2 * memory.argument_size_in_bytes * self.width // self.code.width  # one copy is for checkpoints
        return (self._threads * memory.temp_size_in_bytes + held) * (self.code.mesh.size if on_cpu() else 1)

"""`jaxfd.train`: a caller's own network and optimiser on plain arrays, over many seeds."""

import dataclasses
import numbers
from collections.abc import Iterator, Sequence
from typing import Any

import chex
import flax.linen as nn
import jax
import numpy as np
import optax
from numpy.typing import ArrayLike

from jaxfd.errors import InputError, warn
from jaxfd.frontends.base import FrontEnd
from jaxfd.frontends.windows import Windows
from jaxfd.identity import Static
from jaxfd.methods.base import Method
from jaxfd.nn.catalogue import network_of
from jaxfd.nn.own import Own, check_rows_stay_apart
from jaxfd.training import sweep
from jaxfd.training.data import TrainingData, checked_rows
from jaxfd.training.needs import note_single_source
from jaxfd.training.optimisers import Scheduled
from jaxfd.training.outputs import outputs
from jaxfd.training.program import Program, Seeded, Shapes, one_run, stacked
from jaxfd.training.trainer import ADAM, State, Stream, Trainer, stream_key, trainable

MOST_CLASSES = 100_000


@dataclasses.dataclass(frozen=True, repr=False)
class Runs:
    """What `train` returns. Every array has the seeds on its first axis."""

    trainer: Trainer
    seeds: list[int]
    state: State
    losses: dict[str, np.ndarray]  # each term's mean over each stretch of steps, `[seeds, stretches]`
    row_shape: tuple[int, ...]

    def __repr__(self) -> str:
        last = ", ".join(f"{name} {values[:, -1].mean():.3g}" for name, values in self.losses.items())
        return f"<{len(self.seeds)} runs of {self.trainer.loop.steps} steps, ending at {last}>"

    @property
    def diverged(self) -> np.ndarray:
        """`[seeds]`: whether a run's loss stopped being finite. Its probabilities are then NaN."""
        losses = np.stack(list(self.losses.values()))
        return np.asarray(~np.isfinite(losses).all((0, 2)))

    def probabilities(self, rows: ArrayLike | Windows) -> np.ndarray:
        """`[seeds, rows, classes]`."""
        return np.where(self.diverged[:, None, None], np.nan, self._outputs(rows)[0])

    def features(self, rows: ArrayLike | Windows) -> np.ndarray:
        """`[seeds, rows, dim]`: what the classifier is given."""
        return self._outputs(rows)[1]

    def _outputs(self, rows: ArrayLike | Windows) -> tuple[np.ndarray, np.ndarray]:
        windows, front_end = _as_windows("rows", rows), self.trainer.front_end
        try:
            chex.assert_shape(windows.values, (None, *self.row_shape))
        except AssertionError:
            raise InputError(f"rows must have the shape {self.row_shape}, not {windows.values.shape[1:]}") from None
        inputs, variables = front_end.rows(windows), self.state.variables()
        each = [one_run(variables, slot) for slot in range(len(self.seeds))]
        return stacked([outputs(self.trainer.network, front_end, one, inputs) for one in each])


def _as_windows(name: str, rows: ArrayLike | Windows) -> Windows:
    values = checked_rows(name, rows.values if isinstance(rows, Windows) else rows)
    if not len(values):
        raise InputError(f"`{name}` has no rows")
    return rows._replace(values=values) if isinstance(rows, Windows) else Windows.of(values)


def checked_seeds(seeds: int | Sequence[int]) -> list[int]:
    chosen = list(range(seeds)) if isinstance(seeds, numbers.Integral) else np.ravel(seeds).tolist()
    if not chosen or not all(isinstance(seed, int) and 0 <= seed < 2**32 for seed in chosen):
        raise InputError(f"`seeds` is a count of 1 or more, or a list of whole numbers from 0, not {seeds!r}")
    return chosen


def train(
    network: nn.Module | str,
    source: ArrayLike | Windows,
    labels: ArrayLike,
    target: ArrayLike | Windows | None = None,
    *,
    method: str | Method = "mkmmd",
    optimiser: optax.GradientTransformation | Scheduled = ADAM,
    seeds: int | Sequence[int] = 1,
    domains: ArrayLike | None = None,
    front_end: FrontEnd | None = None,
    width: int | None = None,
    **options: Any,
) -> Runs:
    """Train `network` on a labelled source while adapting it to an unlabelled target, once for each seed.

    All the seeds share one compiled program. No file is written, and the rows are not changed unless a `front_end` is
    given.

    Args:
        network: any Linen module from `[batch, ...]` to features, or a name such as `"wdcnn"`. jaxfd adds the
            classifier.
        source: rows `[rows, ...]`.
        labels: `[rows]`, whole numbers from 0.
        target: rows shaped as the source's. `"cnn"`, which is source-only, ignores them.
        method: a name, or a `jaxfd.methods.Method`.
        optimiser: any optax optimiser. By default Adam at 0.001.
        seeds: how many, or which.
        domains: `[rows]`, which source each row is from, for methods that tell sources apart.
        front_end: scaling, noise, shifts or an encoding, from `jaxfd.front_end`.
        width: runs trained at once. By default 1 for each core, or up to 32 on a GPU.
        options: `steps` (500), `batch` (32), `adapt_batch` (as `batch`), `adapt_weight` (1), `ramp` ("sigmoid"),
            `label_noise` and `label_smoothing` (0), unless the method has defaults of its own.
    """
    method, chosen, front_end = trainable(method), checked_seeds(seeds), front_end or FrontEnd()
    if method.adapts and target is None:
        raise InputError("this method adapts to a `target`: give one, or use method='cnn' for the source alone")
    windows = _as_windows("source", source)
    others = _as_windows("target", target) if method.adapts and target is not None else windows.rows(slice(0))
    keys = [stream_key(jax.random.key(0), stream) for stream in (Stream.SOURCE_NOISE, Stream.TARGET_NOISE)]
    source_rows, target_rows = front_end.training_rows(keys, windows, others)
    data = TrainingData.of(source_rows, labels, target_rows, domains, method.head_per_source)
    classes = int(data.labels.max()) + 1
    if len(np.unique(np.asarray(labels))) < 2 or classes > MOST_CLASSES:
        raise InputError(f"`labels` must hold 2 to {MOST_CLASSES:,} classes, numbered from 0")
    encoded, heads = jax.eval_shape(front_end.encoded, source_rows[:1]), len(data.source)
    whole = network_of(network, encoded.shape[1:], classes, heads)
    trainer = Trainer.of(whole, classes, method=method, optimiser=optimiser, front_end=front_end, **options)
    if not isinstance(network, str):
        check_rows_stay_apart(Static(Own(network)), encoded.shape[1:], encoded.dtype)
    note_single_source(method, 1 if domains is None else len(np.unique(np.asarray(domains))), warn)

    state, losses = stacked(_trained(trainer, data, chosen, width))
    runs = Runs(trainer, chosen, state, losses, windows.values.shape[1:])
    if runs.diverged.any():
        warn(f"seeds {np.array(chosen)[runs.diverged].tolist()} diverged, and give NaN: lower the learning rate")
    return runs


def _trained(trainer: Trainer, data: TrainingData, seeds: list[int], width: int | None) -> list[tuple[State, Any]]:
    """Each seed's last state and losses."""
    runs, steps = [Seeded.of(seed, trainer) for seed in seeds], trainer.loop.steps
    done: list[tuple[State, Any]] = []

    def train_the_rest(program: Program) -> Iterator[tuple[State, Any]]:
        shared = program.shared(data)
        while batch := runs[len(done) :][: program.width]:
            placed, history = program.placed(batch), []
            states = program.init(placed, shared)
            for _ in range(steps // program.steps):
                states, terms = program.advance(states, placed, shared)
                history.append(terms)
            losses = jax.tree.map(np.transpose, stacked(history))
            yield from ((program.one_run(states, slot), one_run(losses, slot)) for slot in range(len(batch)))

    shapes = Shapes.of(runs[0], data)
    for result in sweep.within_memory(train_the_rest, shapes, len(runs), steps, width, warn, shared_data=True):
        done.append(result)
    return done

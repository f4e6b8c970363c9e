"""One run: its first state, one step, and a scan of steps. `sweep` maps these over many runs."""

import dataclasses
import enum
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxfd.methods.base import Method, Survey, View, ramp
from jaxfd.models.network import Network
from jaxfd.settings import Settings
from jaxfd.training.problem import Problem
from jaxfd.transforms.noise import noisy_labels, rolled, with_noise

PRETRAINED_RATE = 0.1
SCHEDULES = {
    "trapezoid": lambda progress: jnp.minimum(jnp.minimum(0.02 + progress / 0.1, 1), (1 - progress) / 0.4),
    "cosine": lambda progress: (1 + jnp.cos(jnp.pi * progress)) / 2,
    "annealed": lambda progress: (1 + 10 * progress) ** -0.75,
    "constant": lambda progress: 1.0,
}
RAMPS: dict[str, Callable[[Array], Array]] = {
    "sigmoid": ramp,
    "late": lambda progress: jnp.clip(5 * (progress - 0.25), 0, 1),  # once the source alone gives fair guesses
    "none": jnp.ones_like,
}

Stream = enum.IntEnum("Stream", ["INIT", "STEP", "TEST_NOISE", "SOURCE_NOISE", "TARGET_NOISE"])


def stream_key(seed: Array | int, stream: Stream) -> Array:
    """A run's keys come from its seed alone, never from its place in a sweep."""
    return jax.random.fold_in(jax.random.key(seed), int(stream))


class Inputs(NamedTuple):
    """What differs between runs that share a compiled program."""

    seed: Any
    traced: dict[str, Any]  # the traced settings
    problem: Problem


class State(NamedTuple):
    step: Array
    params: dict[str, Any]  # "network" and "method"
    statistics: Any  # of batch norm
    optimiser: Any

    def variables(self) -> dict[str, Any]:
        """All that prediction needs."""
        return {"params": self.params["network"], "batch_stats": self.statistics}


class Batch(NamedTuple):
    windows: Array  # [domains, batch, time]: the source, then the target if the method adapts
    labels: Array  # [batch], of the source
    head: Array
    target_rows: Array | None  # [batch]


@dataclasses.dataclass(frozen=True)
class Trainer:
    """What shapes the compiled program. Its methods are pure functions of one run."""

    method: Method
    static: Settings
    heads: int
    classes: int

    @property
    def network(self) -> Network:
        return Network(self.static, self.heads, self.classes)

    def init(self, inputs: Inputs) -> State:
        network_key, method_key = jax.random.split(stream_key(inputs.seed, Stream.INIT))
        rows = slice(None if self.static.network == "shallow" else 1)  # that one starts from its inputs' mean
        example = inputs.problem.source[:1, jnp.arange(inputs.problem.source.shape[1])[rows] % inputs.problem.counts[0]]
        (features, _), variables = self.network.init_with_output(network_key, example)
        params = {
            "network": variables["params"],
            "method": self.method.init(method_key, self.heads, features.shape[-1]),
        }
        optimiser = self._optimiser(self._settings(inputs), jnp.zeros(())).init(params)
        return State(jnp.zeros((), jnp.int32), params, variables.get("batch_stats", {}), optimiser)

    def draw(self, key: Array, step: Array, inputs: Inputs) -> Batch:
        """Sample one source, in turn, and the target, with fresh noise."""
        settings, problem, head = self._settings(inputs), inputs.problem, step % self.heads
        source_key, source_noise, target_key, target_noise, shift_key = jax.random.split(key, 5)
        size = max(settings.batch, settings.adapt_batch) if self.method.adapts else settings.batch
        rows = jax.random.randint(source_key, (size,), 0, problem.counts[head])
        target_rows = jax.random.choice(target_key, len(problem.target), (size,)) if self.method.adapts else None
        domains = [problem.source[head, rows]] + ([problem.target[target_rows]] if self.method.adapts else [])
        if settings.encoding != "orders":  # whose noise came before it
            noises = (source_noise, settings.source_snr_db), (target_noise, settings.snr_db)
            domains = [with_noise(key, part, snr_db) for part, (key, snr_db) in zip(domains, noises, strict=False)]
        windows = jnp.stack(domains)
        if settings.shift == "circular" and settings.encoding != "orders":
            windows = rolled(shift_key, windows)
        return Batch(windows, problem.labels[head, rows], head, target_rows)

    def step(self, state: State, inputs: Inputs) -> tuple[State, dict[str, Array]]:
        """One update. Returns the new state and, apart, the terms of the loss."""
        settings = self._settings(inputs)
        progress = state.step / settings.steps
        draw_key, loss_key = jax.random.split(jax.random.fold_in(stream_key(inputs.seed, Stream.STEP), state.step))
        batch = self.draw(draw_key, state.step, inputs)
        gradients, (terms, statistics) = jax.grad(self.loss, has_aux=True)(
            state.params, state.statistics, loss_key, batch, inputs, progress
        )
        updates, optimiser = self._optimiser(settings, progress).update(gradients, state.optimiser, state.params)
        return State(state.step + 1, optax.apply_updates(state.params, updates), statistics, optimiser), terms

    def advance(self, state: State, inputs: Inputs, steps: int) -> tuple[State, dict[str, Array]]:
        """`steps` updates in one scan, and the mean of each term of the loss over them."""
        state, terms = jax.lax.scan(lambda state, _: self.step(state, inputs), state, length=steps)
        return state, jax.tree.map(jnp.mean, terms)

    def loss(
        self, params: Any, statistics: Any, key: Array, batch: Batch, inputs: Inputs, progress: Array
    ) -> tuple[Array, tuple[dict[str, Array], Any]]:
        settings, (dropout_key, label_key) = self._settings(inputs), jax.random.split(key)
        variables = {"params": params["network"], "batch_stats": statistics}
        (features, logits), changed = self.network.apply(
            variables, batch.windows, train=True, rngs={"dropout": dropout_key}, mutable="batch_stats"
        )
        labelled, aligned = slice(settings.batch), slice(settings.adapt_batch)
        soft = noisy_labels(
            label_key, batch.labels[labelled], self.classes, settings.label_noise, settings.label_smoothing
        )
        terms = {"cross_entropy": optax.softmax_cross_entropy(logits[batch.head, 0, labelled], soft).mean()}
        if self.method.adapts:
            pair = features[batch.head, :, aligned]
            if settings.network != "resnet18":
                # With no batch norm to hold their scale, the cheapest way to align features is to shrink them all,
                # until every ReLU is dead. A penalty that cannot see their scale has no such way out.
                pair /= jnp.sqrt(pair.var((0, 1)).mean() + 1e-12)
            source, target = pair
            probs = jax.nn.softmax(logits[:, 1, aligned])
            survey = functools.partial(self._survey, variables, inputs.problem, batch)
            view = View(source, batch.labels[aligned], target, probs, batch.head, params["method"], survey)
            terms |= self.method.penalties(view, settings.adapt_weight * RAMPS[settings.ramp](progress))
        return sum(terms.values(), jnp.zeros(())), (terms, changed["batch_stats"])

    def _survey(self, variables: Any, problem: Problem, batch: Batch) -> Survey:
        assert batch.target_rows is not None
        real = jnp.arange(problem.labels.shape[1]) < problem.counts[batch.head]
        labels = jax.nn.one_hot(problem.labels[batch.head], self.classes) * real[:, None]
        probs = self.network.outputs(variables, problem.target)[0]
        rows = batch.target_rows[: self.static.adapt_batch]
        return Survey(problem.source[batch.head], labels, problem.target, probs, rows)

    def _settings(self, inputs: Inputs) -> Settings:
        return dataclasses.replace(self.static, **inputs.traced)

    def _optimiser(self, settings: Settings, progress: Array) -> optax.GradientTransformation:
        """Built inside the step, so that its rates can be traced."""

        def pretrained(params: Any) -> Any:
            trunk = {name: bool(settings.pretrained) and name == "trunk" for name in params["network"]}
            return {"network": trunk, "method": False}

        return optax.chain(
            optax.identity() if math.isinf(settings.clip_norm) else optax.clip_by_global_norm(settings.clip_norm),
            optax.add_decayed_weights(settings.weight_decay),
            optax.sgd(settings.learning_rate * SCHEDULES[settings.schedule](progress), settings.momentum),
            optax.masked(optax.scale(PRETRAINED_RATE), pretrained),
        )

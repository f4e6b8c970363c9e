"""Other forms of MKDCAN's step on large images, for a GPU to choose among. All should give about the same loss."""

import argparse
import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest import mock

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.experimental.xla_metadata import set_xla_metadata

from experiments.benchmark.steps import CLASSES, STEPS, setup
from experiments.benchmark.timing import DEVICE, Contender, milliseconds, race
from jaxfd.backend import compiler_options
from jaxfd.identity import Static
from jaxfd.io.tables import Table
from jaxfd.nn import norm, resnet
from jaxfd.nn.fast.conv2d import CUDNN
from jaxfd.runs.recipe import trainer_of
from jaxfd.training.data import TrainingData
from jaxfd.training.trainer import Trainer


def folded_stem(maps: Array, kernel: Array, stride: int) -> Array:
    """A stride of 2 on one channel, as a stride of 1 on the four pixels of each square, which cuDNN can take."""
    if maps.shape[-1] > 1:
        return resnet.plain_conv(maps, kernel, stride)

    def folded(values: Array) -> Array:
        half = len(values) // 2
        return values.reshape(half, 2, half, 2, -1).transpose(0, 2, 1, 3, 4).reshape(half, half, 4, -1)

    after = 2 + len(maps) % 2
    squares = folded(jnp.pad(maps, ((4, after), (4, after), (0, 0), (0, 0)))).swapaxes(2, 3)
    weights = folded(jnp.pad(kernel, ((1, 0), (1, 0), (0, 0), (0, 0))))
    return jax.lax.conv_general_dilated(squares, weights, (1, 1), "VALID", dimension_numbers=("HWNC", "HWIO", "HWNC"))


class FusedNorm(norm.DomainNorm):
    """One reduction for both sums, then one multiply-add, in whatever layout the convolution left. It keeps no running
    statistics, which cost next to nothing."""

    @nn.compact
    def __call__(self, maps: Array, train: bool) -> Array:
        scale = self.param("scale", nn.initializers.ones, maps.shape[-1:])
        bias = self.param("bias", nn.initializers.zeros, maps.shape[-1:])
        wide = maps.astype(scale.dtype).reshape(*maps.shape[:2], self.domains, -1, maps.shape[-1])
        mean, mean_square = jnp.stack([wide, wide * wide]).mean((1, 2, 4), keepdims=True)
        gain = scale * jax.lax.rsqrt(jnp.maximum(mean_square - mean * mean, 0) + norm.EPSILON)
        return (wide * gain + (bias - mean * gain)).astype(maps.dtype).reshape(maps.shape)


class Candidate(NamedTuple):
    forms: resnet.Forms = CUDNN
    norm: type[nn.Module] = norm.DomainNorm
    runs: int = 1  # in one program, where XLA may overlap them
    streams: bool = False
    options: tuple[tuple[str, Any], ...] = ()


CANDIDATES = {
    "today's": Candidate(),
    "folded stem": Candidate(forms=CUDNN._replace(conv=folded_stem)),
    "plain pool": Candidate(forms=CUDNN._replace(pool=resnet.plain_pool)),
    "fused norm": Candidate(norm=FusedNorm),
    "all three": Candidate(resnet.Forms(folded_stem, resnet.plain_pool), FusedNorm),
    "command buffers": Candidate(
        runs=4,
        options=(
            ("xla_gpu_enable_command_buffer", "FUSION,CUBLAS,CUBLASLT,CUDNN,CUSTOM_CALL,CONVOLUTION"),
            ("xla_gpu_command_buffer_scheduling_mode", "CONCURRENT"),
        ),
    ),
    "streams": Candidate(runs=4, streams=True, options=(("xla_gpu_experimental_stream_annotation", True),)),
}


def _on_stream(step: Callable[..., Any], stream: int, *arguments: Any) -> Any:
    with set_xla_metadata(_xla_stream_annotation=str(stream), inlineable="false"):
        return jax.jit(step)(*arguments)


def _contender(candidate: Candidate, trainer: Trainer, data: TrainingData) -> Contender:
    network = trainer.network.value.clone(trunk=resnet.ResNet18(candidate.forms))
    trainer, data = dataclasses.replace(trainer, network=Static(network)), jax.device_put(data)
    keys = [jax.random.key(seed) for seed in range(candidate.runs)]

    def step_all(states: list[Any], data: TrainingData) -> list[Any]:
        if candidate.streams and DEVICE == "cuda":
            return [_on_stream(trainer.step, run + 1, keys[run], state, data) for run, state in enumerate(states)]
        return [trainer.step(key, state, data) for key, state in zip(keys, states, strict=True)]

    with mock.patch.object(resnet, "DomainNorm", candidate.norm):
        init = jax.jit(lambda key, data: trainer.init(key, data), compiler_options=compiler_options())
        states = [init(key, data) for key in keys]
        lowered = jax.jit(step_all, donate_argnums=0).lower(states, data)
    compiled = lowered.compile(compiler_options() | dict(candidate.options))

    def advance() -> Array:
        nonlocal states
        for _ in range(STEPS):
            states, terms = map(list, zip(*compiled(states, data), strict=True))
        return terms[0]["cross_entropy"]

    return advance


def candidates(args: argparse.Namespace) -> Table:
    if unknown := set(args.candidates or ()) - CANDIDATES.keys():
        raise SystemExit(f"no candidate {min(unknown)!r}: choose from {', '.join(CANDIDATES)}")
    recipe, data = setup("mkdcan", {"image_size": args.image_sizes[-1]})
    trainer, rows = trainer_of(recipe.method, recipe.settings, CLASSES, len(data.source)), []
    for name in args.candidates or CANDIDATES:
        advance = _contender(CANDIDATES[name], trainer, data)
        loss, seconds = advance(), race({"": advance}, args.rounds)[""].steady
        rows.append([name, milliseconds(seconds / STEPS / CANDIDATES[name].runs), f"{loss:.4f}"])
        print(*rows[-1], sep="\t", flush=True)  # a visit may be cut short
    return Table(f"One mkdcan step at {args.image_sizes[-1]} pixels", ["form", "ms", "cross-entropy"], rows, [])

"""Whole training steps, and sweeps of them. The windows are random numbers, which time as real ones do."""

import argparse
from typing import Any

import numpy as np

from experiments.benchmark.timing import DEVICE, Contender, milliseconds, race
from experiments.benchmark.torch_peers import stepper
from jaxfd.evaluation.tables import Table
from jaxfd.methods import METHODS
from jaxfd.settings import Settings, resolve
from jaxfd.training.problem import Problem
from jaxfd.training.run import Inputs, Trainer
from jaxfd.training.sweep import Program, stacked

CLASSES = 10
STEPS = 4 if DEVICE == "cpu" else 20
PEERS = {  # bfloat16, compiled
    "PyTorch": (False, False),
    "PyTorch compiled": (False, True),
    "PyTorch bfloat16": (True, False),
    "PyTorch bfloat16 compiled": (True, True),
}


def _setup(method: str, changes: dict[str, Any]) -> tuple[Settings, Problem]:
    settings, rng = resolve(method, "cwru", METHODS[method].defaults, changes), np.random.default_rng(0)
    shape = (CLASSES * settings.windows_per_class, settings.window)
    sources = [(rng.normal(size=shape), rng.integers(CLASSES, size=shape[0])) for _ in range(1 + (method == "mkdcan"))]
    return settings, Problem.of(sources, rng.normal(size=shape))


def _ours(
    method: str, settings: Settings, problem: Problem, width: int, steps: int, vmap: bool | None = None
) -> tuple[Contender, Program]:
    runs = [Inputs(np.uint32(seed), settings.of_kind("traced"), problem) for seed in range(width)]
    program = Program(
        Trainer(METHODS[method], settings.static(), len(problem.source), CLASSES), runs[0], width, steps, vmap
    )
    inputs = stacked(runs)
    state = program.init(inputs)

    def advance() -> Any:
        nonlocal state
        state, terms = program.advance(state, inputs)
        return terms

    return advance, program


def _compare(method: str, cases: list[dict[str, Any]], args: argparse.Namespace) -> Table:
    peers = {name: options for name, options in PEERS.items() if not (args.eager_only and options[1])}
    rows = []
    for changes in cases:
        settings, problem = _setup(method, changes)
        steps = 2 if DEVICE == "cpu" and settings.network == "resnet18" and settings.image_size > 64 else STEPS
        contenders = {name: stepper(settings, problem, CLASSES, steps, DEVICE, *how) for name, how in peers.items()}
        times = race({"jaxfd": _ours(method, settings, problem, 1, steps)[0]} | contenders, args.rounds)
        best = min(times[name].steady for name in peers if "bfloat16" not in name)
        label = ", ".join(f"{name} {value}" for name, value in changes.items()) or "the paper's"
        cells = [milliseconds(timing.steady / steps) for timing in times.values()]
        rows.append([label, *cells, f"{best / times['jaxfd'].steady:.2f}x"])
    return Table(f"One {method} step, ms", ["sizes", "jaxfd", *peers, "against the best float32"], rows, [])


def noisy_step(args: argparse.Namespace) -> Table:
    return _compare("noisy_da", [{}], args)


def other_sizes(args: argparse.Namespace) -> Table:
    cases = [{"window": 600}, {"window": 1023, "adapt_batch": 37}, {"window": 4096, "adapt_batch": 32}]
    return _compare("noisy_da", [*cases, {"filters": 16}, {"filters": 64}, {"filter_length": 5}], args)


def mkdcan_step(args: argparse.Namespace) -> Table:
    return _compare("mkdcan", [{"image_size": size} for size in args.image_sizes], args)


def sweep(args: argparse.Namespace) -> Table:
    settings, problem = _setup("noisy_da", {})
    rows = []
    for width in args.widths:
        built = {str(vmap): _ours("noisy_da", settings, problem, width, STEPS, vmap) for vmap in (False, True)}
        alone = _ours("noisy_da", settings, problem, 1, STEPS * width)[0]
        times = race({"alone": alone} | {name: advance for name, (advance, _) in built.items()}, args.rounds)
        rows.append([str(width), *(milliseconds(timing.steady / STEPS / width) for timing in times.values())])
    header = ["runs", "one at a time", "one program, looped (a CPU's form)", "one program, vmap (a GPU's form)"]
    return Table("A noisy_da sweep, ms a step for each run", header, rows, [])

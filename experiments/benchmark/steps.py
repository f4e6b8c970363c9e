"""Whole training steps, and sweeps of them. The windows are random numbers, which time as real ones do."""

import argparse
import types
from typing import Any

import numpy as np

from experiments.benchmark.limits import TRAINING_PRECISION, bytes_per_second, flops_per_second
from experiments.benchmark.timing import DEVICE, Contender, milliseconds, race
from experiments.benchmark.torch_peers import Peer, stepper
from jaxfd.io.tables import Table
from jaxfd.runs.recipe import Recipe, resolve, trainer_of
from jaxfd.training.data import TrainingData
from jaxfd.training.program import Program, Seeded, Shapes, even_width
from jaxfd.training.sweep import default_width

CLASSES = 10
STEPS = 4 if DEVICE == "cpu" else 20
PEERS = {
    "cpu": {
        "PyTorch": Peer(),
        "compiled": Peer(compiled=True),
        "bfloat16": Peer(bfloat16=True),
        "bfloat16 compiled": Peer(bfloat16=True, compiled=True),
    },
    "cuda": {
        "PyTorch": Peer(),
        "bfloat16 graphed": Peer(bfloat16=True, graphed=True),
        "also compiled": Peer(bfloat16=True, compiled=True, graphed=True),
        "also 4 streams": Peer(bfloat16=True, compiled=True, graphed=True, seeds=4),
        "or 8 batched": Peer(bfloat16=True, compiled=True, graphed=True, batched=True, seeds=8),
    },
}[DEVICE]
SEEDS = {"noisy_da": 1, "mkdcan": 1} if DEVICE == "cpu" else {"noisy_da": 32, "mkdcan": 8}


def _setup(method: str, changes: dict[str, Any]) -> tuple[Recipe, TrainingData]:
    recipe, rng = resolve(method, "cwru", method, changes), np.random.default_rng(0)
    rows, window = CLASSES * recipe.settings["windows_per_class"], recipe.settings["window"]
    domains = np.repeat(np.arange(2 if recipe.method.head_per_source else 1), rows)
    source, labels = rng.normal(size=(len(domains), window)), rng.integers(CLASSES, size=len(domains))
    return recipe, TrainingData.of(source, labels, rng.normal(size=(rows, window)), domains, head_per_source=True)


def _ours(recipe: Recipe, data: TrainingData, seeds: int, steps: int) -> tuple[Contender, Program]:
    """`steps` steps for each of `seeds` runs, in as many batches as a study would take."""
    trainer = trainer_of(recipe.method, recipe.settings, CLASSES, len(data.source))
    shapes = Shapes.of(Seeded.of(0, trainer), data)
    program = Program(shapes, even_width(seeds, default_width(shapes)), steps)
    inputs = program.placed([Seeded.of(seed, trainer) for seed in range(program.width)]), program.placed([data])
    state = program.init(*inputs)

    def advance() -> Any:
        nonlocal state
        for _ in range(-(-seeds // program.width)):
            state, terms = program.advance(state, *inputs)
        return terms

    return advance, program


def _costs(program: Program, seconds: float) -> list[str]:
    """Compile time, memory, and the shares of a step that its arithmetic and its traffic would take at the limits."""
    cost: Any = program.compiled.cost_analysis()  # it counts a loop's body once
    rates = (flops_per_second(TRAINING_PRECISION), "flops"), (bytes_per_second(), "bytes accessed")
    shares = [f"{cost[name] / program.width / rate / seconds:.0%}" for rate, name in rates]
    if DEVICE == "cuda":  # XLA's count misses most of a GPU's products
        shares[0] = "n/a"
    return [f"{program.compile_seconds:.1f}", f"{program.bytes_needed / 1e6:,.0f}", *shares]


COSTS = ["compile, s", "memory, MB", "of product limit", "of memory limit"]


def _compare(method: str, cases: list[dict[str, Any]], args: argparse.Namespace) -> Table:
    peers = {name: peer for name, peer in PEERS.items() if not (args.eager_only and peer.compiled)}
    peers = {name: peer for name, peer in peers.items() if not (peer.batched and method == "mkdcan")}  # batch norm
    seeds, rows = {"jaxfd": SEEDS[method]} | {name: peer.seeds for name, peer in peers.items()}, []
    for changes in cases:
        recipe, data = _setup(method, changes)
        settings = types.SimpleNamespace(**recipe.settings)
        steps = 2 if DEVICE == "cpu" and settings.network == "resnet18" and settings.image_size > 64 else STEPS
        ours, program = _ours(recipe, data, seeds["jaxfd"], steps)
        contenders = {name: stepper(settings, data, CLASSES, steps, DEVICE, peer) for name, peer in peers.items()}
        timings = race({"jaxfd": ours} | contenders, args.rounds)
        times = {name: timing.steady / steps / seeds[name] for name, timing in timings.items()}
        rivals = [name for name, peer in peers.items() if not peer.bfloat16], peers
        ratios = [f"{min(times[name] for name in names) / times['jaxfd']:.2f}x" for names in rivals]
        label = ", ".join(f"{name} {value}" for name, value in changes.items()) or "the paper's"
        rows.append([label, *map(milliseconds, times.values()), *ratios, *_costs(program, times["jaxfd"])])
    title = f"One {method} step, ms" + (f" for each of {SEEDS[method]} seeds" if SEEDS[method] > 1 else "")
    return Table(title, ["sizes", "jaxfd", *peers, "against float32", "against the best", *COSTS], rows, [])


def noisy_step(args: argparse.Namespace) -> Table:
    return _compare("noisy_da", [{}], args)


def other_sizes(args: argparse.Namespace) -> Table:
    cases = [{"window": 600}, {"window": 1023, "adapt_batch": 37}, {"window": 4096, "adapt_batch": 33}]
    return _compare("noisy_da", [*cases, {"filters": 16}, {"filters": 64}, {"filter_length": 5}], args)


def mkdcan_step(args: argparse.Namespace) -> Table:
    return _compare("mkdcan", [{"image_size": size} for size in args.image_sizes], args)


def sweep(args: argparse.Namespace) -> Table:
    recipe, data = _setup("noisy_da", {})
    rows = []
    for seeds in args.seeds:
        advance, program = _ours(recipe, data, seeds, STEPS)
        seconds = race({"": advance}, args.rounds if seeds < 8 else 1)[""].steady / STEPS / seeds
        rows.append([str(seeds), str(program.width), milliseconds(seconds), *_costs(program, seconds)])
    return Table("A noisy_da sweep", ["seeds", "at once", "ms a step for each", *COSTS], rows, [])

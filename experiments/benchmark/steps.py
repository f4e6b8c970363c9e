"""Whole training steps, and sweeps of them. The windows are random numbers, which time as real ones do."""

import argparse
import types
from typing import Any

import numpy as np
import torch

from experiments.benchmark.limits import TRAINING_PRECISION, bytes_per_second, flops_per_second
from experiments.benchmark.processes import in_processes
from experiments.benchmark.timing import DEVICE, Contender, Timing, milliseconds, race
from experiments.benchmark.torch_peers import Peer, stepper
from jaxfd.backend import usable_cores
from jaxfd.io.tables import Table
from jaxfd.runs.recipe import Recipe, resolve, trainer_of
from jaxfd.training.data import TrainingData
from jaxfd.training.program import Program, Seeded, Shapes, code, even_width
from jaxfd.training.sweep import default_width

CLASSES = 10
STEPS = 4 if DEVICE == "cpu" else 20
HAS_BFLOAT16 = DEVICE == "cuda" or torch.ops.mkldnn._is_mkldnn_bf16_supported()  # or both libraries only emulate it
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
COSTS = ["compile, s", "memory, MB", "of product limit", "of memory limit"]


def setup(method: str, changes: dict[str, Any], paper: str = "") -> tuple[Recipe, TrainingData]:
    recipe, rng = resolve(paper or method, "cwru", method, changes), np.random.default_rng(0)
    rows, window = CLASSES * recipe.settings["windows_per_class"], recipe.settings["window"]
    domains = np.repeat(np.arange(2 if recipe.method.head_per_source else 1), rows)
    source, labels = rng.normal(size=(len(domains), window)), rng.integers(CLASSES, size=len(domains))
    return recipe, TrainingData.of(source, labels, rng.normal(size=(rows, window)), domains, head_per_source=True)


def ours(recipe: Recipe, data: TrainingData, seeds: int, steps: int) -> tuple[Contender, Program]:
    """`steps` steps for each of `seeds` runs, in as many batches as a study would take."""
    trainer = trainer_of(recipe.method, recipe.settings, CLASSES, len(data.source))
    shapes = Shapes.of(Seeded.of(0, trainer), data)
    code.cache_clear()  # so that its compile time is true
    program = Program(shapes, even_width(seeds, default_width(shapes)), steps)
    runs = [Seeded.of(seed, trainer) for seed in range(program.width)]
    inputs = program.placed(runs), program.placed([data] * len(runs))
    states = program.init(*inputs)

    def advance() -> Any:
        nonlocal states
        for _ in range(-(-seeds // program.width)):
            states, terms = program.advance(states, *inputs)
        return terms

    return advance, program


def theirs(recipe: Recipe, data: TrainingData, steps: int, peer: Peer) -> Contender:
    arguments = types.SimpleNamespace(**recipe.settings), data, CLASSES, steps, DEVICE
    if peer.processes:
        return in_processes(peer.seeds, stepper, *arguments, peer._replace(seeds=1))
    return stepper(*arguments, peer)


def _costs(program: Program, seconds: float) -> list[str]:
    """Compile time, memory, and the shares of a step that its arithmetic and its traffic would take at the limits."""
    cost: Any = program.code.advance.cost_analysis()  # it counts a loop's body once
    rates = (flops_per_second(TRAINING_PRECISION), "flops"), (bytes_per_second(), "bytes accessed")
    shares = [f"{cost[name] / program.code.width / rate / seconds:.0%}" for rate, name in rates]
    if DEVICE == "cuda":  # XLA's count misses most of a GPU's products
        shares[0] = "n/a"
    return [f"{program.code.claim_seconds():.1f}", f"{program.bytes_needed / 1e6:,.0f}", *shares]


def _peers(method: str, args: argparse.Namespace) -> dict[str, Peer]:
    def is_left_out(peer: Peer) -> bool:
        has_batch_norm = method == "mkdcan"
        return (args.eager_only and peer.compiled) or (peer.batched and has_batch_norm) or peer.bfloat16 > HAS_BFLOAT16

    return {name: peer for name, peer in PEERS.items() if not is_left_out(peer)}


def _compare(method: str, cases: list[dict[str, Any]], seeds: int, peers: dict[str, Peer], rounds: int) -> Table:
    precisions = {"jaxfd": "auto"} | ({"in bfloat16": "bfloat16"} if HAS_BFLOAT16 and DEVICE == "cpu" else {})
    counts, rows = dict.fromkeys(precisions, seeds) | {name: peer.seeds for name, peer in peers.items()}, []
    for changes in cases:
        recipe, data = setup(method, changes)
        is_large = DEVICE == "cpu" and recipe.settings.get("image_size", 0) > 64
        steps, timings = 1 if is_large else STEPS, dict[str, Timing]()
        forms = {
            name: ours(*setup(method, changes | {"precision": precision}), seeds, steps)
            for name, precision in precisions.items()
        }
        contenders = {name: advance for name, (advance, _) in forms.items()}
        for name, peer in peers.items():
            if is_large and peer.processes:  # all of them at once would not fit in memory
                timings |= race({name: theirs(recipe, data, steps, peer)}, rounds)
            else:
                contenders[name] = theirs(recipe, data, steps, peer)
        timings |= race(contenders, rounds)
        times = {name: timings[name].steady / steps / count for name, count in counts.items()}
        rivals = [name for name, peer in peers.items() if not peer.bfloat16], peers
        ratios = [f"{min(times[name] for name in names) / times['jaxfd']:.2f}x" for names in rivals]
        label = ", ".join(f"{name} {value}" for name, value in changes.items()) or "the paper's"
        rows.append([label, *map(milliseconds, times.values()), *ratios, *_costs(forms["jaxfd"][1], times["jaxfd"])])
    title = f"One {method} step, ms" + (f" for each of {seeds} seeds" if seeds > 1 else "")
    return Table(title, ["sizes", *counts, "against float32", "against the best", *COSTS], rows, [])


def _step(method: str, cases: list[dict[str, Any]], args: argparse.Namespace) -> Table:
    return _compare(method, cases, SEEDS[method], _peers(method, args), args.rounds)


def noisy_step(args: argparse.Namespace) -> Table:
    return _step("noisy_da", [{}], args)


def other_sizes(args: argparse.Namespace) -> Table:
    cases: list[dict[str, Any]] = [{"window": 600}, {"window": 1023, "adapt_batch": 37}]
    cases += [{"window": 4096, "adapt_batch": 33}, {"filters": 16}, {"filters": 64}]
    cases += [{"filter_length": 5}, {"filter_length": 3}, {"network": "wdcnn", "window": 2048}]
    return _step("noisy_da", cases, args)


def mkdcan_step(args: argparse.Namespace) -> Table:
    return _step("mkdcan", [{"image_size": size} for size in args.image_sizes], args)


def _sweep(method: str, cases: list[dict[str, Any]], args: argparse.Namespace) -> Table:
    """On a CPU, against PyTorch both on all the cores and with a process on each."""
    peers, seeds = _peers(method, args), args.seeds or (usable_cores() if DEVICE == "cpu" else SEEDS[method])
    if DEVICE == "cpu":
        apart = {name: peer._replace(seeds=usable_cores(), processes=True) for name, peer in peers.items()}
        peers |= {f"{name}, a process a core": peer for name, peer in apart.items()}
    return _compare(method, cases, seeds, peers, args.rounds)


def noisy_sweep(args: argparse.Namespace) -> Table:
    return _sweep("noisy_da", [{}], args)


def mkdcan_sweep(args: argparse.Namespace) -> Table:
    return _sweep("mkdcan", [{"image_size": size} for size in args.image_sizes], args)


def methods(args: argparse.Namespace) -> Table:
    rows = []
    for name in ("mkmmd", "cdan", "jmmd", "mcc", "mdd", "adabn", "irm", "mixstyle"):
        advance, program = ours(*setup(name, {"network": "wdcnn", "window": 2048}, "noisy_da"), 1, STEPS)
        seconds = race({"": advance}, args.rounds)[""].steady / STEPS
        rows.append([name, milliseconds(seconds), f"{program.code.claim_seconds():.1f}"])
    return Table("One step on WDCNN", ["method", "ms", "compile, s"], rows, [])

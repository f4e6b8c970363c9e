"""MK-MMD's value and gradient against PyTorch, geomloss, KeOps and plain JAX; its median; its permutation test."""

import argparse
import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from geomloss import SamplesLoss
from jax import Array

from experiments.benchmark.limits import flops_per_second
from experiments.benchmark.timing import DEVICE, Contender, milliseconds, race
from experiments.benchmark.torch_peers import gram_and_signs, gram_mmd
from jaxfd.io.tables import Table
from jaxfd.mmd import mk_mmd, mmd_test

SIZES = [
    (32, 256),
    (100, 128),
    (512, 2),
    (512, 256),
    (512, 2048),
    (1000, 50),
    (2048, 128),
    (2048, 2048),
    (4096, 2),
    (8192, 128),
]
MOST_KEOPS_WORK = 2**25 if DEVICE == "cpu" else 2**40  # rows^2 x features; it has no matrix product
PERMUTATIONS = 999
MOST_PEER_ROWS = 4096  # beyond it, five-kernel peers keep more than 10 GB of pairwise values


def plain_mmd(x: Array, y: Array) -> Array:
    rows = jnp.concatenate([x, y])
    norms = (rows * rows).sum(1)
    squared = jnp.maximum(norms[:, None] + norms - 2 * jnp.matmul(rows, rows.T, precision="highest"), 0)
    bandwidth = jax.lax.stop_gradient(squared.sum()) / (len(rows) * (len(rows) - 1))
    kernel = jnp.asarray(sum(jnp.exp(-squared / (bandwidth * 2.0**power)) for power in range(-2, 3)))
    count = len(x)
    return kernel[:count, :count].mean() + kernel[count:, count:].mean() - 2 * kernel[:count, count:].mean()


def geomloss_mmd(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The same five kernels, through geomloss's hook for a custom one. It returns half the squared MMD."""
    bandwidth = 2 * torch.cat([x, y]).detach().var(0).sum()

    def kernel(first: torch.Tensor, second: torch.Tensor, **unused: Any) -> Any:
        squared = first.square().sum(-1)[..., None] + second.square().sum(-1)[..., None, :] - 2 * first @ second.mT
        return sum(torch.exp(squared * (-1 / (bandwidth * 2.0**power))) for power in range(-2, 3))

    return 2 * SamplesLoss("gaussian", kernel=kernel, backend="tensorized")(x, y)


def keops_mmd(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    from pykeops.torch import LazyTensor

    rows = torch.cat([x, y])
    rows = rows / (2 * rows.detach().var(0).sum()).sqrt()
    squared = LazyTensor(rows[:, None]).sqdist(LazyTensor(rows[None]))
    kernel = functools.reduce(lambda a, b: a + b, ((squared * -(2.0**-power)).exp() for power in range(-2, 3)))
    signs = torch.cat([rows.new_full((len(x),), 1 / len(x)), rows.new_full((len(y),), -1 / len(y))])
    return signs @ (kernel @ signs[:, None])[:, 0]


@functools.cache
def _keops_builds() -> bool:
    try:
        with contextlib.redirect_stdout(sys.stderr):  # where its compiler reports
            keops_mmd(*torch.rand(2, 4, 2, device=DEVICE))
    except Exception as error:  # it needs a compiler, and fails in many ways without one
        print(f"KeOps is left out: {error}", file=sys.stderr)
        return False
    return True


def _with_gradient(loss: Callable[..., torch.Tensor], x: torch.Tensor, y: torch.Tensor) -> None:
    torch.autograd.grad(loss(x, y), (x, y))


def _floor(rows: int, features: int) -> float:
    """Seconds for the products that any exact method needs, at the rate of a large square product: half the
    Gram matrix of the pooled rows, and one product for the gradient."""
    return 3 * (2 * rows) ** 2 * features / flops_per_second("highest")


def _sets(rows: int, features: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(2, rows, features)).astype(np.float32)


def _times(contenders: dict[str, Contender], rounds: int) -> dict[str, float]:
    with contextlib.redirect_stdout(sys.stderr):
        return {name: timing.steady for name, timing in race(contenders, rounds, waiting=True).items()}


def mmd(args: argparse.Namespace) -> Table:
    names, eager = ["jaxfd", "PyTorch", "geomloss", "KeOps", "plain JAX"], "value only, no jit"
    table = []
    for rows, features in SIZES:
        x, y = map(jnp.asarray, sets := _sets(rows, features))
        tensors = [torch.tensor(part, device=DEVICE, requires_grad=True) for part in sets]
        contenders: dict[str, Contender] = {
            "jaxfd": functools.partial(jax.jit(jax.value_and_grad(mk_mmd, (0, 1))), x, y),
            eager: functools.partial(mk_mmd, x, y),
            "plain JAX": functools.partial(jax.jit(jax.value_and_grad(plain_mmd, (0, 1))), x, y),
            "geomloss": functools.partial(_with_gradient, geomloss_mmd, *tensors),
        }
        if rows <= MOST_PEER_ROWS:
            contenders["PyTorch"] = functools.partial(_with_gradient, gram_mmd, *tensors)
        if rows**2 * features <= MOST_KEOPS_WORK and _keops_builds():
            contenders["KeOps"] = functools.partial(_with_gradient, keops_mmd, *tensors)
        times = _times(contenders, 1 if rows > MOST_PEER_ROWS else args.rounds)
        best, floor = min(times[name] for name in names[1:] if name in times), _floor(rows, features)
        cells = [milliseconds(times[name]) if name in times else "not run" for name in names]
        ratios = f"{best / times['jaxfd']:.1f}x", f"{best / floor:.1f}x"
        table.append([f"{rows} x {features}", *cells, *ratios, milliseconds(times[eager])])
    header = ["rows a side x features", *names, "against the fastest", "the floor allows", eager]
    return Table("MK-MMD value and gradient, ms", header, table, [])


def mmd_median(args: argparse.Namespace) -> Table:
    table = []
    for rows, features in ((100, 128), (512, 256), (1000, 50), (2048, 128), (2048, 2048), (4096, 2)):
        x, y, row = *map(jnp.asarray, _sets(rows, features)), [f"{rows} x {features}"]
        for transform in (lambda loss: loss, lambda loss: jax.value_and_grad(loss, (0, 1))):
            losses = {
                rule: jax.jit(transform(functools.partial(mk_mmd, bandwidth=rule))) for rule in ("mean", "median")
            }
            times = _times({rule: functools.partial(loss, x, y) for rule, loss in losses.items()}, args.rounds)
            row += [milliseconds(times["median"]), f"{times['median'] / times['mean']:.1f}x"]
        table.append(row)
    header = ["rows a side x features", "value", "times the mean's", "with the gradient", "times the mean's"]
    return Table("MK-MMD with the median bandwidth, ms", header, table, [])


def numpy_test(x: np.ndarray, y: np.ndarray) -> float:
    """The whole Gram matrix in float32, once, and then one product for all the permutations."""
    rows = np.concatenate([x, y])
    norms = np.square(rows).sum(1)
    squared = norms[:, None] + norms - 2 * rows @ rows.T
    bandwidth = float(2 * rows.var(0, ddof=1).sum())
    kernel = np.asarray(sum(np.exp(squared * (-1 / (bandwidth * 2.0**power))) for power in range(-2, 3)))
    signs = np.repeat(np.array([1 / len(x), -1 / len(y)], np.float32), [len(x), len(y)])
    groupings = np.vstack([signs, np.random.default_rng(0).permuted(np.tile(signs, (PERMUTATIONS, 1)), axis=1)])
    statistics = ((groupings @ kernel) * groupings).sum(1)
    return float(np.mean(statistics >= statistics[0]))


def torch_test(x: torch.Tensor, y: torch.Tensor) -> float:
    """Likewise."""
    kernel, signs = gram_and_signs(x, y)
    orders = torch.stack([torch.randperm(len(signs), device=DEVICE) for _ in range(PERMUTATIONS)])
    groupings = torch.vstack([signs, signs[orders]])
    statistics = ((groupings @ kernel) * groupings).sum(1)
    return float((statistics >= statistics[0]).float().mean())


def mmd_permutations(args: argparse.Namespace) -> Table:
    table = []
    for rows, features in ((200, 8), (2000, 2), (2000, 64)):
        sets = _sets(rows, features)
        ours = functools.partial(mmd_test, jax.random.key(0), *map(jnp.asarray, sets), permutations=PERMUTATIONS)
        contenders: dict[str, Contender] = {
            "jaxfd": ours,
            "NumPy": functools.partial(numpy_test, *sets),
            "PyTorch": functools.partial(torch_test, *torch.tensor(sets, device=DEVICE)),
            "adaptive": functools.partial(ours, bandwidth="adaptive"),
        }
        times = _times(contenders, args.rounds)
        ratio = min(times["NumPy"], times["PyTorch"]) / times["jaxfd"]
        *cells, adaptive = map(milliseconds, times.values())
        table.append([f"{rows} x {features}", *cells, f"{ratio:.1f}x", adaptive])
    header = ["rows a side x features", "jaxfd", "NumPy", "PyTorch", "against the faster", "the adaptive test"]
    return Table(f"A test with {PERMUTATIONS} permutations, ms", header, table, [])

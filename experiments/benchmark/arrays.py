"""`jaxfd.train` on a user's own modules."""

import argparse
import functools

import flax.linen as nn
import numpy as np

import jaxfd
from experiments.benchmark.timing import race
from jaxfd.io.tables import Table

MODULES = {
    "two dense layers": nn.Sequential([nn.Dense(64), nn.relu, nn.Dense(32)]),
    "nn.Conv": nn.Sequential([lambda rows: rows[..., None], nn.Conv(8, (16,), 8), nn.relu, nn.Conv(8, (4,), 4)]),
}


def train(args: argparse.Namespace) -> Table:
    rows, rng = [], np.random.default_rng(0)
    for name, module in MODULES.items():
        for count, seeds in ((1000, 2), (10_000, 20)):
            source, target = rng.normal(size=(2, count, 256)).astype(np.float32)
            call = functools.partial(jaxfd.train, module, source, np.arange(count) % 4, target, seeds=seeds)
            timing = race({"": call}, 1)[""]
            rows.append([name, f"{count:,}", str(seeds), f"{timing.first:.1f}", f"{timing.steady:.2f}"])
    header = ["module", "rows", "seeds", "first call, s", "again, s"]
    return Table("jaxfd.train, 500 steps of mkmmd on rows of 256", header, rows, [])

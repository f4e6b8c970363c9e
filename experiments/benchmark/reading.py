"""Reading 100 MB of text, beside pandas. Both give the signal and its times."""

import argparse
import functools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import jaxfd
from experiments.benchmark.timing import milliseconds, race
from jaxfd.io.tables import Table

RATE, BYTES = 51_200, 10**8
LAYOUTS = {  # the separator, the decimal mark, and how many columns of signal follow the time
    "time,x": (",", ".", 1),
    "time and 8 channels": (",", ".", 8),
    "semicolons, decimal commas": (";", ",", 1),
    "spaces": (" ", ".", 1),
}


def reading(args: argparse.Namespace) -> Table:
    rows = []
    for name, (separator, decimal, channels) in LAYOUTS.items():
        count = BYTES // (12 + 10 * channels)
        signals = {f"x{n}": np.random.default_rng(n).normal(size=count).round(6) for n in range(channels)}
        table = pd.DataFrame({"time": (np.arange(count) / RATE).round(8)} | signals)
        with tempfile.TemporaryDirectory() as scratch:
            table.to_csv(path := Path(scratch, "signal.csv"), sep=separator, decimal=decimal, index=False)
            theirs = functools.partial(pd.read_csv, path, sep=separator, decimal=decimal, usecols=["time", "x0"])
            whole = functools.partial(theirs, usecols=None)
            contenders = {"jaxfd": functools.partial(jaxfd.read_signal, path, "x0"), "pandas": theirs}
            contenders |= {"pyarrow": functools.partial(theirs, engine="pyarrow"), "all": whole}
            times = race(contenders, args.rounds)
        ratio = min(times["pandas"].steady, times["all"].steady) / times["jaxfd"].steady
        rows.append([name, *(milliseconds(timing.steady) for timing in times.values()), f"{ratio:.1f}x"])
    header = ["file", "jaxfd", "pandas", "pandas on Arrow", "pandas, all columns", "against pandas"]
    return Table("Reading 100 MB, ms", header, rows, [])

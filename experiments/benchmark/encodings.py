"""The image encodings, against pyts and SciPy."""

import argparse
import functools

import numpy as np
import scipy.fft
from pyts.image import GramianAngularField, RecurrencePlot

from experiments.benchmark.timing import Contender, milliseconds, race
from jaxfd.io.tables import Table
from jaxfd.signal.images import IMAGES

CASES = [(name, 256, 512, 256) for name in IMAGES] + [("gadf_dft", 8, 512, 256), ("gadf_dft", 1000, 500, 100)]


def _peer(name: str, windows: np.ndarray, size: int) -> np.ndarray:
    if name.startswith("rp"):
        images = RecurrencePlot().transform(windows.reshape(len(windows), size, -1).mean(-1))
    else:
        images = GramianAngularField(size, method="d" if name.startswith("gadf") else "s").transform(windows)
    if not name.endswith("_dft"):
        return images
    return np.log1p(np.abs(scipy.fft.fftshift(scipy.fft.fft2(images.astype(np.float32), workers=-1), axes=(1, 2))))


def encodings(args: argparse.Namespace) -> Table:
    rows = []
    for name, count, length, size in CASES:
        windows = np.random.default_rng(0).normal(size=(count, length)).astype(np.float32)
        contenders: dict[str, Contender] = {
            "ours": functools.partial(IMAGES[name], windows, size),
            "peer": functools.partial(_peer, name, windows, size),
        }
        ours, peer = (timing.steady for timing in race(contenders, args.rounds, waiting=True).values())
        rows.append(
            [name, f"{count} x {length} to {size}", milliseconds(ours), milliseconds(peer), f"{peer / ours:.1f}x"]
        )
    return Table("Encodings, ms", ["encoding", "windows x samples to side", "jaxfd", "pyts + SciPy", "ratio"], rows, [])

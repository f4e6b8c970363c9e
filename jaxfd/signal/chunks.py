"""Apply a compiled function to any number of rows."""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxfd.backend import on_cpu

CPU_ROWS, ACCELERATOR_ROWS = 64, 128
USUAL_ROW = 4096  # numbers; longer rows go fewer at a time


def chunk_size(row_shape: tuple[int, ...]) -> int:
    most = CPU_ROWS if on_cpu() else ACCELERATOR_ROWS
    return int(np.clip(most * USUAL_ROW // math.prod(row_shape), 1, most))


def in_chunks(function: Callable[..., Any], *arrays: np.ndarray, size: int = 0) -> Any:
    """`function(*arrays)`, a few rows at a time, on the host.

    Every call has the same shape, so one program serves all, and a row's result cannot depend on its company. With no
    `size`, the length of the rows decides it.
    """
    count, size = len(arrays[0]), size or chunk_size(arrays[0].shape[1:])
    rows = np.minimum(np.arange(-(-count // size) * size), count - 1).reshape(-1, size)
    # Each result is awaited: XLA's CPU FFT can deadlock when several run side by side on few cores.
    results = [jax.device_get(function(*(array[chunk] for array in arrays))) for chunk in rows]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *results)

"""A PyTorch process for each core, as a sweep on a CPU is best run."""

import contextlib
import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import torch

from jaxfd.cli.process import keep_freed_memory


def _serve(orders: Connection, make: Callable[..., Callable[[], None]], arguments: tuple[Any, ...]) -> None:
    keep_freed_memory()
    torch.set_num_threads(1)
    work = make(*arguments)
    with contextlib.suppress(EOFError):  # the benchmark has let go of this contender
        while orders.recv():
            work()
            orders.send(True)


def in_processes(count: int, make: Callable[..., Callable[[], None]], *arguments: Any) -> Callable[[], None]:
    """A function that calls `make(*arguments)`'s result once in each of `count` processes, all at once."""
    context, ours = multiprocessing.get_context("spawn"), []
    for _ in range(count):
        near, far = context.Pipe()
        context.Process(target=_serve, args=(far, make, arguments), daemon=True).start()
        ours.append(near)

    def all_at_once() -> None:
        for orders in ours:
            orders.send(True)
        for orders in ours:
            orders.recv()

    return all_at_once

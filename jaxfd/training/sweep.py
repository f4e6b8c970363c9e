"""How many runs go through a program at once, and for how many steps at a time."""

from collections.abc import Callable, Iterator

import jax

from jaxfd.backend import on_cpu, usable_cores
from jaxfd.errors import InputError, Note
from jaxfd.training.memory import host_bytes_free
from jaxfd.training.program import KEPT_PROGRAMS, Program, Shapes, code, even_width, gains_from_vmap

LONGEST_SCAN = 20
WIDEST = 32
MEMORY_SHARE = 0.8
COMPILER_BYTES = 2**31  # of the host, allowed for each program that is being compiled


def scan_length(steps: int) -> int:
    """Steps between returns to the host. It divides `steps`, so that one program serves the whole run."""
    return max(length for length in range(1, min(LONGEST_SCAN, max(steps // 10, 1)) + 1) if steps % length == 0)


def check_width(width: int | None) -> None:
    if width is not None and width < 1:
        raise InputError(f"`width` must be 1 or more, not {width}")


def _chosen_width(shapes: Shapes, runs: int, most: int | None) -> int:
    return even_width(runs, most or (default_width(shapes) if runs > 1 else 1))


def first_program(shapes: Shapes, runs: int, steps: int, width: int | None) -> Program:
    """Start compiling the one that `within_memory` will try first."""
    return Program(shapes, _chosen_width(shapes, runs, width), scan_length(steps))


def programs_at_once() -> int:
    """How many to compile side by side. One core is left for tracing the next."""
    return max(min(usable_cores() - 1, host_bytes_free() // COMPILER_BYTES, KEPT_PROGRAMS), 1)


def within_memory[Item](
    train: Callable[[Program], Iterator[Item]],
    shapes: Shapes,
    runs: int,
    steps: int,
    width: int | None,
    note: Note,
    shared_data: bool = False,
    while_compiling: Callable[[Program], None] = lambda program: None,
) -> Iterator[Item]:
    """Call `train` with the widest program that fits, and again with a narrower one if a device runs out."""
    check_width(width)
    most = width
    while True:
        chosen = _chosen_width(shapes, runs, most)
        try:
            program = Program(shapes, chosen, scan_length(steps), shared_data)
            while_compiling(program)
            most = chosen * bytes_free() // program.bytes_needed
            if most >= chosen:
                yield from train(program)
                return
        except jax.errors.JaxRuntimeError as error:
            code.cache_clear()  # or a compile that failed would fail for ever
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            most = chosen // 2
        if chosen == 1:
            raise InputError(
                "one run does not fit in memory even at `width` 1: "
                "lower `image_size`, `adapt_batch`, `batch` or `window`"
            )
        most = max(most, 1)
        note(f"{chosen} runs at once do not fit in memory, so `width` is lowered to {most}")


def bytes_free() -> int:
    stats = jax.local_devices()[0].memory_stats()
    free = stats["bytes_limit"] - stats["bytes_in_use"] if stats else host_bytes_free()
    return int(MEMORY_SHARE * free)


def default_width(shapes: Shapes) -> int:
    """One run for each core or device, or as many as fit where they can go side by side."""
    if on_cpu() and jax.local_device_count() == 1:
        return usable_cores()
    return jax.local_device_count() * (WIDEST if gains_from_vmap(shapes) else 1)

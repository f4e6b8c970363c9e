"""The benchmark's parts, each with its module, and how one of them is run."""

import argparse
import importlib
import os

from experiments.pages import write_block
from jaxfd.cli import process
from jaxfd.errors import InputError

PARTS = {
    "limits": "limits",
    "noisy_step": "steps",
    "other_sizes": "steps",
    "mkdcan_step": "steps",
    "noisy_sweep": "steps",
    "mkdcan_sweep": "steps",
    "methods": "steps",
    "candidates": "candidates",
    "train": "arrays",
    "encodings": "encodings",
    "mmd": "mmd",
    "mmd_median": "mmd",
    "mmd_permutations": "mmd",
    "reading": "reading",
    "commands": "commands",
    "cold_sweep": "commands",
    "prediction": "commands",
    "diagnosis": "commands",
}
AS_A_LIBRARY = ("mmd", "encodings", "arrays", "reading")


@process.plain_errors()
def run_part(part: str, args: argparse.Namespace) -> None:
    """It needs a new process: the allocator's settings cannot be undone, and miss threads that have already started."""
    if PARTS[part] not in AS_A_LIBRARY:  # whose users have a plain process
        process.keep_freed_memory()  # for both libraries alike
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch shares the GPU
    try:
        import jax
        import torch

        module = importlib.import_module(f"experiments.benchmark.{PARTS[part]}")
    except ModuleNotFoundError as error:
        raise InputError(f"the benchmark needs {error.name}: run pip install '.[benchmark]'") from error
    from jaxfd.io.tables import markdown

    jax.config.update("jax_enable_compilation_cache", False)  # so that compile times are true

    if jax.default_backend() == "gpu" and not torch.cuda.is_available():
        raise InputError("JAX has a GPU and PyTorch does not, so the comparison would be unfair: install a CUDA build")
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high" if torch.cuda.is_available() else "highest")  # as JAX does
    machine = (
        f"{jax.devices()[0].device_kind}, {os.cpu_count()} cores, jax {jax.__version__}, torch {torch.__version__}"
    )
    table = getattr(module, part)(args)
    text = markdown(table._replace(title=f"{table.title} ({machine})")).strip()
    print(text, end="\n\n", flush=True)
    if args.write:
        write_block(args.write, f"{part} on {jax.default_backend()}", text)

"""Time jaxfd beside its peers and print Markdown tables. It needs the `benchmark` extra, and a quiet machine."""

import argparse
import importlib
import os

from jaxfd.cli import process
from jaxfd.errors import InputError

PARTS = {
    "noisy_step": "steps",
    "other_sizes": "steps",
    "sweep": "steps",
    "mkdcan_step": "steps",
    "encodings": "encodings",
    "mmd": "mmd",
}


def _run(args: argparse.Namespace) -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch shares the GPU
    process.keep_freed_memory()  # for both libraries alike
    try:
        import jax
        import torch

        modules = {part: importlib.import_module(f"experiments.benchmark.{PARTS[part]}") for part in args.only}
    except ModuleNotFoundError as error:
        raise InputError(f"the benchmark needs {error.name}: run pip install '.[benchmark]'") from error
    from jaxfd.evaluation.tables import markdown

    if jax.default_backend() == "gpu" and not torch.cuda.is_available():
        raise InputError("JAX has a GPU and PyTorch does not, so the comparison would be unfair: install a CUDA build")
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high" if torch.cuda.is_available() else "highest")  # as JAX does
    print(f"{jax.devices()[0].device_kind}, {os.cpu_count()} cores, jax {jax.__version__}, torch {torch.__version__}\n")
    for part, module in modules.items():
        print(markdown(getattr(module, part)(args)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        "python -m experiments.benchmark", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to run")
    parser.add_argument("--rounds", type=int, default=5, help="timed rounds, of which the median is reported")
    parser.add_argument("--widths", type=int, nargs="+", default=[2, 4, 8], help="runs at once in the sweep")
    parser.add_argument("--image-sizes", type=int, nargs="+", default=[64, 224], help="in pixels, for mkdcan_step")
    parser.add_argument("--eager-only", action="store_true", help="leave out torch.compile, which is slow to start")
    parser.set_defaults(run=_run)
    process.run(parser, None)

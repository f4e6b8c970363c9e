"""Time jaxfd beside its peers and print Markdown tables. It needs the `benchmark` extra, and a quiet machine."""

import argparse
import importlib
import os
from pathlib import Path

from jaxfd.cli import process
from jaxfd.errors import InputError
from jaxfd.files import write_atomically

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


def _run(args: argparse.Namespace) -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch shares the GPU
    try:
        import jax
        import torch

        modules = {part: importlib.import_module(f"experiments.benchmark.{PARTS[part]}") for part in args.only}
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
    for part in sorted(modules, key=lambda part: PARTS[part] not in AS_A_LIBRARY):
        # Library calls go first, in a plain process, as their users have it. This setting cannot be undone.
        if PARTS[part] not in AS_A_LIBRARY:
            process.keep_freed_memory()  # for both libraries alike
        table = getattr(modules[part], part)(args)
        text = markdown(table._replace(title=f"{table.title} ({machine})")).strip()
        print(text, end="\n\n", flush=True)
        if args.write:
            _replace(args.write, f"{part} on {jax.default_backend()}", text)


def _replace(page: Path, name: str, text: str) -> None:
    """Put `text` between the page's comments for `name`, or with such comments at its end."""
    start, end = f"<!-- {name} -->\n", "\n<!-- end -->"
    before, found, rest = (page.read_text(encoding="utf-8") if page.exists() else "").partition(start)
    write_atomically(page, before + start + text + end + (rest.partition(end)[2] if found else "\n\n"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        "python -m experiments.benchmark", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    usual = [part for part in PARTS if part != "candidates"]
    parser.add_argument("--only", nargs="+", choices=PARTS, default=usual, help="the parts to run")
    parser.add_argument("--rounds", type=int, default=5, help="timed rounds, of which the median is reported")
    parser.add_argument("--seeds", type=int, help="of a sweep, where the device's usual number will not do")
    parser.add_argument("--candidates", nargs="+", metavar="NAME", help="the forms to try, where not all are wanted")
    parser.add_argument("--image-sizes", type=int, nargs="+", default=[64, 224], help="in pixels, for MKDCAN")
    parser.add_argument("--eager-only", action="store_true", help="leave out torch.compile, which is slow to start")
    parser.add_argument("--write", type=Path, metavar="FILE", help="put each table in this page, such as BENCHMARKS.md")
    parser.set_defaults(run=_run)
    process.run(parser, None)

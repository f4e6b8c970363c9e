"""Time jaxfd beside its peers and print Markdown tables. It needs the `benchmark` extra, and a quiet machine."""

import argparse
import multiprocessing
import sys
from pathlib import Path

from experiments.benchmark.parts import PARTS, run_part
from jaxfd.cli import process


def _run(args: argparse.Namespace) -> None:
    del args.run  # another process cannot find this module
    for part in args.only:
        child = multiprocessing.get_context("spawn").Process(target=run_part, args=(part, args))
        child.start()
        child.join()
        if child.exitcode:
            sys.exit(f"the part {part} failed")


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

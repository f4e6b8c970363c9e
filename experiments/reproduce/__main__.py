"""Run the two papers' studies at full size, most important first. Each result is written as it ends, and the same
command goes on from there."""

import argparse
import dataclasses
import math
import time
from pathlib import Path

from jaxfd.cli import flags, process
from jaxfd.errors import InputError


def _run(args: argparse.Namespace) -> None:
    deadline = time.monotonic() + 60 * args.minutes
    process.keep_freed_memory()
    from experiments.reproduce.parts import CWRU, PARTS
    from experiments.reproduce.sitting import OutOfTime, Sitting

    if unknown := set(args.only or ()) - PARTS.keys():
        raise InputError(f"no part {min(unknown)!r}: choose from {', '.join(PARTS)}")
    parts = {
        name: [dataclasses.replace(study, tasks=args.task or study.tasks) for study in PARTS[name]]
        for name in args.only or CWRU
    }
    results = args.results or args.out / "results"
    with Sitting(flags.location_of(args), args.out, results, deadline) as sitting:
        try:
            for name in sitting.run(parts):
                print(f"{name} is complete: {results / name / 'results.csv'}", flush=True)
        except OutOfTime:
            print("The time is up. The same command goes on from here.")


if __name__ == "__main__":
    parser = flags.Parser("python -m experiments.reproduce", description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="PART", help="the parts to run (default: all those on CWRU)")
    parser.add_argument("--task", nargs="+", metavar="T", help="run these in place of each part's own tasks")
    parser.add_argument("--minutes", type=flags.positive("minutes"), default=math.inf, help="stop after so long")
    parser.add_argument("--out", type=Path, default=Path("runs/reproduce"), metavar="DIR", help="for the run folders")
    parser.add_argument("--results", type=Path, metavar="DIR", help="for the rows (default: results, in --out)")
    flags.add_location(parser)
    parser.set_defaults(run=_run)
    process.run(parser, None)

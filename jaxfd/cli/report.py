"""`jaxfd report`."""

import argparse
from pathlib import Path


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the --out of a study or a fit")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> None:
    from jaxfd.cli.display import show
    from jaxfd.workflows.report import write_report

    for table in write_report(args.folder):
        show(table)
    print(f"Report: {args.folder / 'report.html'}, with tables/ and figures/ beside it")

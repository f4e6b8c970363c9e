"""`jaxfd diagnose`, and the flags and the printing that it shares with `predict`."""

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxfd.cli import flags, process
from jaxfd.errors import InputError, warn
from jaxfd.io.tables import Table

if TYPE_CHECKING:
    from jaxfd.diagnosis.standings import Sheet

_METHOD = (
    "A damaged part strikes at a rate that the bearing's geometry sets. Each recording was searched for those rates; "
    "no labelled fault was used."
)


def add_recordings(parser: argparse.ArgumentParser, rpm_default: str) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="recordings, folders of them, or manifests")
    flags.add_signal_flags(parser)
    flags.add_rpm(parser, rpm_default)
    flags.add_bearing(parser)
    parser.add_argument(
        "--format", choices=("table", "csv", "json"), default="table", help="of the verdicts (default: table)"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="also write verdicts.csv and report.html there")


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_recordings(parser, "from the manifest; it may be 8%% off")
    parser.add_argument(
        "--baseline",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="healthy recordings to compare with (default: each bearing's first ones, given a time column)",
    )
    parser.add_argument(
        "--baseline-rpm",
        type=flags.positive("rpm"),
        default=math.nan,
        metavar="RPM",
        help="their speed (default: --rpm)",
    )
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> None:
    bearing = flags.bearing_of(args)
    process.keep_freed_memory()
    from jaxfd.diagnosis.diagnose import diagnosed, surveyed, surveyed_baseline
    from jaxfd.diagnosis.diagnoses import NOT_HEALTHY, diagnoses_csv, diagnosis_table, each_channel
    from jaxfd.diagnosis.outputs import check_out
    from jaxfd.diagnosis.sheets import diagnosis_sheet
    from jaxfd.diagnosis.verdicts import records_json
    from jaxfd.io.inputs import entries_of

    if args.out:
        check_out(args.out)
    entries = entries_of(args.files, args.sample_rate, args.channel, args.rpm, warn, args.decimal)
    healthy_rpm = args.rpm if math.isnan(args.baseline_rpm) else args.baseline_rpm
    healthy = entries_of(args.baseline, args.sample_rate, args.channel, healthy_rpm, warn, args.decimal)
    rows = surveyed(entries, bearing, warn)
    found, readings = diagnosed(rows, surveyed_baseline(healthy, rows, warn) if healthy else [], warn)
    channels = each_channel(found)
    # A manifest's row stays one row, however many channels it has.
    listed = [
        one
        for entry, row in zip(entries, found, strict=True)
        for one in ([row] if entry.listed else each_channel([row]))
    ]
    texts = diagnoses_csv(listed), records_json(listed)
    if args.out:
        leave(args.out, texts, list(map(diagnosis_sheet, readings, channels, strict=True)), [_METHOD, NOT_HEALTHY])
    finish(args, channels, diagnosis_table(found), texts)


def leave(folder: Path, texts: Sequence[str], sheets: Sequence[Sheet], notes: list[str]) -> None:
    from jaxfd.diagnosis.outputs import write_verdicts
    from jaxfd.diagnosis.report import Report
    from jaxfd.diagnosis.standings import standings

    write_verdicts(folder, texts)
    report = Report(standings(sheets), notes)
    report.save(folder)
    report.write(folder)


def finish(args: argparse.Namespace, results: Sequence[Any], table: Table, texts: Sequence[str]) -> None:
    """Print in the format that was asked for, of the table and the CSV and JSON `texts`. Then fail for unread files."""
    from jaxfd.cli.console import show
    from jaxfd.diagnosis.verdicts import NOT_READ

    problems = [one.status.partition(": ")[2] for one in results if one.status.startswith(NOT_READ)]
    if len(problems) < len(results):
        if args.format == "table":
            show(table)
        else:
            sys.stdout.write(texts[args.format == "json"])
    if args.out:
        print(f"Report: {args.out / 'report.html'}", file=sys.stdout if args.format == "table" else sys.stderr)
    if problems:
        raise InputError("\nerror: ".join(problems))

"""Count the verdicts of `jaxfd fit` that are right, unsure, or wrong and marked ok, on labelled recordings.

The manifest is a plain CSV file with `path`, `label`, `machine`, `domain`, `rpm`, and any other column of a manifest.
Each trial fits to some recordings, and judges others as its unlabelled target:

- same machine: from a machine's first condition to its last, and back;
- unseen fault: the first of those again, with each fault in turn left out of the labelled recordings;
- other machine: from each machine to the next in the file, and back.
"""

import argparse
import csv
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from jaxfd.cli import flags, process
from jaxfd.errors import InputError
from jaxfd.io.sheets import GEOMETRY_COLUMNS

type Rows = list[dict[str, str]]

KINDS = ("same machine", "unseen fault", "other machine")
OUTCOMES = ("right", "unsure", "wrong: called healthy", "wrong: false alarm", "wrong: other fault")
MOST_OF_A_CLASS = 6  # recordings on one side of a trial


def labelled_rows(manifest: Path, without: Collection[str]) -> Rows:
    with manifest.open(newline="", encoding="utf-8-sig") as file:
        table = csv.DictReader(file)
        if lacking := {"path", "label", "machine", "domain", "rpm"} - set(table.fieldnames or ()):
            raise InputError(f"{manifest} needs the columns {', '.join(sorted(lacking))}")
        rows = [row | {"path": str((manifest.parent / row["path"]).resolve())} for row in table if row["label"]]
    return [{name: cell for name, cell in row.items() if name not in without} for row in rows]


def write_rows(manifest: Path, rows: Rows) -> Path:
    with manifest.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return manifest


def by(rows: Rows, column: str) -> dict[str, Rows]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return dict(groups)


def _some(rows: Rows) -> Rows:
    from jaxfd.groups import thinned

    return [row for group in by(rows, "label").values() for row in thinned(group, MOST_OF_A_CLASS)]


def trials(rows: Rows, healthy: str) -> Iterator[tuple[str, str, Rows, Rows]]:
    """Each one's kind, name, labelled rows and rows to judge."""
    machines = by(rows, "machine")
    for machine, own in machines.items():
        classes = set(by(own, "label"))
        whole = [(name, part) for name, part in by(own, "domain").items() if set(by(part, "label")) == classes]
        if len(whole) < 2:
            continue
        whole.sort(key=lambda domain: float(domain[1][0]["rpm"]), reverse=True)
        (first, fast), (last, slow) = whole[0], whole[-1]
        yield KINDS[0], f"{machine}, {first} to {last}", fast, slow
        yield KINDS[0], f"{machine}, {last} to {first}", slow, fast
        for fault in sorted(classes - {healthy}) if len(classes) > 2 else ():
            yield KINDS[1], f"{machine}, no {fault}", [row for row in fast if row["label"] != fault], slow
    names = list(machines)
    for one, other in dict.fromkeys(zip(names + names[1:] + names[:1], names[1:] + names[:1] + names, strict=True)):
        if one != other:
            yield KINDS[2], f"{one} to {other}", _some(machines[one]), _some(machines[other])


def outcome(truth: str, prediction: str, status: str, healthy: str) -> str:
    if status != "ok":
        return OUTCOMES[1]
    if prediction == truth:
        return OUTCOMES[0]
    return OUTCOMES[2] if prediction == healthy else OUTCOMES[3] if truth == healthy else OUTCOMES[4]


def _judged(source: Rows, target: Rows, args: argparse.Namespace) -> Counter[str]:
    from jaxfd.datasets.dataset import DataLocation
    from jaxfd.diagnosis.folder import fit_manifest

    rows = [*source, *(row | {"label": "", "domain": "target"} for row in target)]
    with tempfile.TemporaryDirectory() as scratch:
        manifest = write_rows(Path(scratch, "recordings.csv"), rows)
        location, settings = DataLocation(manifest=manifest), {"healthy": args.healthy} | flags.settings_of(args)
        _, verdicts = fit_manifest(location, Path(scratch, "model"), None, args.method, args.seeds, settings)
    pairs = zip(target, verdicts, strict=True)
    return Counter(outcome(row["label"], one.prediction, one.status, args.healthy) for row, one in pairs)


def _run(args: argparse.Namespace) -> None:
    process.keep_freed_memory()
    from jaxfd.cli.console import show
    from jaxfd.io.tables import Table

    rows = labelled_rows(args.manifest, () if args.geometry else GEOMETRY_COLUMNS)
    args.healthy = args.healthy or "healthy"
    counts: dict[tuple[str, str], Counter[str]] = {}
    for kind, name, source, target in trials(rows, args.healthy):
        if kind.partition(" ")[0] not in args.only:
            continue
        counts[kind, name] = _judged(source, target, args)
        print(f"{kind}, {name}: {dict(counts[kind, name])}", flush=True)
    totals = {kind: sum((one for (own, _), one in counts.items() if own == kind), Counter[str]()) for kind in KINDS}
    cells = [[kind, *(str(total[outcome]) for outcome in OUTCOMES)] for kind, total in totals.items()]
    show(Table("Verdicts", ["trials", *OUTCOMES], cells, []))


if __name__ == "__main__":
    parser = flags.Parser(
        "python -m experiments.trials", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("manifest", type=Path, metavar="MANIFEST")
    parser.add_argument("--method", metavar="M", help="of the fits (default: order_da)")
    parser.add_argument("--seeds", type=int, default=3, metavar="N", help="in each ensemble (default: 3)")
    parser.add_argument("--geometry", action="store_true", help="keep the columns of the bearings' fault orders")
    kinds = [kind.partition(" ")[0] for kind in KINDS]
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds, help="kinds of trial (default: all)")
    flags.add_plugin(parser)
    flags.add_settings(parser, {"healthy": "healthy"}, ["healthy"])
    parser.set_defaults(run=_run)
    process.run(parser, None)

"""`jaxfd prepare`: convert raw files to TFDS ahead of time."""

import argparse
import functools
import sys
from collections.abc import Sequence
from pathlib import Path

from jaxfd.cli import flags
from jaxfd.settings import FIELDS


def add_flags(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(required=True, metavar="DATASET")
    cwru = kinds.add_parser("cwru", help="Case Western Reserve University's recordings")
    cwru.add_argument("--loads", nargs="+", choices=list("0123"), default=list("0123"), help="in hp (default: all)")
    cwru.set_defaults(run=lambda args: _prepare(args, "cwru", args.loads))

    paderborn = kinds.add_parser("paderborn", help="Paderborn University's recordings")
    paderborn.add_argument("--set", choices=("pu", "pu15"), default="pu", help="5 or 15 bearings (default: pu)")
    fifth = FIELDS["fifth_bearing"]
    paderborn.add_argument(
        "--fifth-bearing", choices=fifth.metadata["choices"], default=fifth.default, help="of pu (default: %(default)s)"
    )
    paderborn.set_defaults(run=_prepare_paderborn)
    for kind in (cwru, paderborn):
        flags.add_access(kind)

    simulated = kinds.add_parser("sim", help="simulated signals")
    simulated.set_defaults(run=lambda args: _prepare(args, "sim", list("ABCD")))

    manifest = kinds.add_parser("manifest", help="your own recordings")
    manifest.add_argument("manifest", type=Path, metavar="MANIFEST", help="a table, or a folder of class folders")
    flags.add_signal_flags(manifest)
    manifest.set_defaults(run=lambda args: _prepare(args, "manifest", []))


def _prepare_paderborn(args: argparse.Namespace) -> None:
    from jaxfd.data.paderborn import FIFTEEN_BEARINGS, FOUR_BEARINGS

    _prepare(args, "paderborn", FIFTEEN_BEARINGS if args.set == "pu15" else (*FOUR_BEARINGS, args.fifth_bearing))


def _prepare(args: argparse.Namespace, collection: str, names: Sequence[str]) -> None:
    from jaxfd.data.store import Store

    store = Store(flags.access_of(args), functools.partial(print, "note:", file=sys.stderr))
    count = len(store.own()[0] if collection == "manifest" else store.prepare(collection, names))
    kind = "simulated recordings" if collection == "sim" else "recordings"
    print(f"{count} {kind} are ready in {store.data_dir / f'jaxfd_{collection}'}")

"""Flags that several commands share. Those for settings are made from each part's options."""

import argparse
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxfd.errors import InputError
from jaxfd.io.text import decimal_number, positive_number
from jaxfd.runs.settings import DEFAULTS, FIELDS, FIELDS_BY_PART, PAPERS, checked
from jaxfd.signal.bearings import Bearing

if TYPE_CHECKING:
    from jaxfd.datasets.dataset import DataLocation

_OPTION = "option:"  # before the name under which a method's option is parsed
_OTHER_FLAGS = (
    *("out", "width", "seeds", "vary", "target", "jobs", "manifest", "plugin", "select", "reference"),
    *(
        "raw_dir",
        "sample_rate",
        "channel",
        "rpm",
        "bearing_type",
        "bpfo",
        "bpfi",
        "bsf",
        "baseline",
        "baseline_rpm",
        "decimal",
    ),
)
METHOD_OPTIONS = (
    "A method's own options are flags too: --OPTION X for every method that has it, as in --svm-cost 1, "
    "or --METHOD.OPTION X for one. 'jaxfd methods' lists them."
)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def with_flags(message: str) -> str:
    """The library names an argument as `width`, and here that is --width."""
    return re.sub(r"`(\w+)`", lambda name: flag(name[1]) if name[1] in (*FIELDS, *_OTHER_FLAGS) else name[0], message)


class Parser(argparse.ArgumentParser):
    """If it has settings, it takes any other long flag for a method's option, which only the methods can check."""

    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        self.allow_abbrev = False  # or a method's --weight would be taken for --weight-decay
        self.has_settings = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        for word in (args or ()) if self.has_settings else ():
            given = word.partition("=")[0]
            if re.fullmatch(r"--[a-zA-Z][\w.-]*", given) and given not in self._option_string_actions:
                self.add_argument(given, dest=_OPTION + given[2:].replace("-", "_"), help=argparse.SUPPRESS)
        return super().parse_known_args(args, namespace)


def paper_defaults(paper: str) -> dict[str, str]:
    """Each setting's default as text, with what differs by dataset."""

    def text(name: str) -> str:
        changes = PAPERS[paper]
        others = [f"{dataset} {values[name]}" for dataset, values in changes.items() if dataset and name in values]
        if name == "label_noise":
            others.append("noisy_da and cnn_noisy 0.25")
        return "; ".join([str(changes[""].get(name, DEFAULTS[name])) or "none", *others])

    return {name: text(name) for name in FIELDS}


def add_settings(parser: Parser, defaults: Mapping[str, Any], shown: Collection[str] = FIELDS) -> None:
    """Every setting is a flag, and help lists those that are `shown`."""
    parser.has_settings = True
    for part, fields in FIELDS_BY_PART.items():
        group = parser.add_argument_group(part)
        for name, field in fields.items():
            choices = field.metadata["choices"]
            text = (f"{', '.join(choices)}: " if choices else "") + field.metadata["help"]
            help_text = f"{text} (default: {defaults[name]})".replace("%", "%%") if name in shown else argparse.SUPPRESS
            metavar = {int: "N", float: "X", str: "NAME"}[type(field.default)]
            group.add_argument(flag(name), metavar=metavar, help=re.sub(r"`(\w+)`", r"--\1", help_text))
    parser.add_argument(
        "--width",
        type=int,
        metavar="N",
        help="runs trained at once (default: 1 for each core, or up to 32 on a GPU)",
    )


def add_plugin(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        type=Path,
        action="append",
        metavar="FILE.py",
        help="run this file first, to register your own methods and networks; it may be repeated",
    )


def settings_of(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: value for name, value in vars(args).items() if value is not None}
    options = {name.removeprefix(_OPTION): value for name, value in given.items() if name.startswith(_OPTION)}
    return {name: checked(name, given[name]) for name in FIELDS if name in given} | options


def varied(specs: Sequence[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for spec in specs:
        name, equals, values = spec.partition("=")
        if not equals:
            raise InputError(f"--vary takes NAME=A,B,..., such as label_noise=0.1,0.25, not {spec!r}")
        grid.setdefault(name.strip().replace("-", "_"), []).extend(value.strip() for value in values.split(","))
    return grid


def add_comparison(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("comparison, which the run folder remembers")
    group.add_argument(
        "--select",
        choices=("dev", "snd", "entropy", "source", "none"),
        help="choose among the varied settings by this score, which needs no target label (default: none)",
    )
    group.add_argument("--reference", metavar="M", help="the method that the others are tested against (default: cnn)")


def add_location(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--raw-dir", type=Path, metavar="DIR", help="raw files, in any layout (default: download them)")
    parser.add_argument("--mirror", metavar="URL", help="download from this folder address (default: the publisher's)")


def positive(unit: str) -> Callable[[str], float]:
    def number(text: str) -> float:
        try:
            return positive_number(text, unit)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return number


def add_rpm(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--rpm", type=positive("rpm"), default=math.nan, help=f"shaft speed, in rpm (default: {default})"
    )


def add_bearing(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the bearing, where a manifest does not give it")
    group.add_argument("--bearing-type", default="", metavar="NAME", help="a designation, such as 6205")
    for name, text in (("bpfo", "the outer race's order"), ("bpfi", "the inner race's"), ("bsf", "the ball's spin")):
        group.add_argument(flag(name), type=decimal_number, metavar="ORDER", help=f"{text}, for each shaft turn")
    group.add_argument(
        "--geometry",
        type=decimal_number,
        nargs=4,
        metavar=("BALLS", "BALL_DIAMETER", "PITCH_DIAMETER", "CONTACT_ANGLE"),
        help="in place of those; the diameters in one unit, and the angle in degrees",
    )


def bearing_of(args: argparse.Namespace) -> Bearing | None:
    given = {name: getattr(args, name) for name in ("bpfo", "bpfi", "bsf") if getattr(args, name) is not None}
    if args.geometry:
        given |= zip(("balls", "ball_diameter", "pitch_diameter", "contact_angle"), args.geometry, strict=True)
    return Bearing(args.bearing_type, **given) if given or args.bearing_type else None


class _Channels(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, name: Any, option: str | None = None) -> None:
        namespace.channel = f"{namespace.channel}|{name}" if namespace.channel else name


def add_signal_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--decimal",
        default="",
        metavar="point|comma",
        help="the decimal mark of text whose numbers could be read either way (default: as the numbers show)",
    )
    parser.add_argument(
        "--sample-rate",
        type=positive("Hz"),
        metavar="HZ",
        help="in Hz (default: from the manifest, WAV header or time column)",
    )
    parser.add_argument(
        "--channel",
        default="",
        action=_Channels,
        metavar="NAME",
        help="a variable, field, column name or number from 1, or a pattern such as '*_DE_time'; it may be repeated",
    )


def location_of(args: argparse.Namespace) -> DataLocation:
    from jaxfd.datasets.dataset import DataLocation

    given = {name: value for name, value in vars(args).items() if name in DataLocation.__dataclass_fields__}
    return DataLocation(**given, show_downloads=True)

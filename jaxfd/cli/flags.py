"""Flags that several commands share. Those for settings are made from `Settings` itself."""

import argparse
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxfd.data.text import positive_number
from jaxfd.errors import InputError
from jaxfd.settings import FIELDS, PAPERS, checked, flag

if TYPE_CHECKING:
    from jaxfd.data.recording import Access

_ABOUT = "order_da and order_only have defaults of their own, which `jaxfd fit --help` lists."


def _default_text(name: str, paper: str) -> str:
    default = PAPERS[paper][""].get(name, FIELDS[name].default)
    others = [f"{dataset} {changes[name]}" for dataset, changes in PAPERS[paper].items() if dataset and name in changes]
    others += ["noisy_da and cnn_noisy 0.25"] * (name == "label_noise")
    return "; ".join([str(default) or "none", *others])


def add_settings(parser: argparse.ArgumentParser, paper: str, defaults: Mapping[str, Any], about: str = _ABOUT) -> None:
    group = parser.add_argument_group("settings", about)
    for name, field in FIELDS.items():
        choices = field.metadata["choices"]
        text = field.metadata["help"] + (f": {', '.join(choices)}" if choices else "")
        metavar = {int: "N", float: "X", str: "NAME"}[type(field.default)]
        help_text = f"{text} (default: {defaults.get(name) or _default_text(name, paper)})".replace("%", "%%")
        group.add_argument(flag(name), metavar=metavar, help=help_text)
    parser.add_argument(
        "--width",
        type=int,
        metavar="N",
        help="runs trained at once (default: 1 for each device, or up to 32 where faster)",
    )


def settings_of(args: argparse.Namespace) -> dict[str, Any]:
    return {name: checked(name, value) for name in FIELDS if (value := getattr(args, name)) is not None}


def varied(specs: Sequence[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for spec in specs:
        name, equals, values = spec.partition("=")
        if not equals:
            raise InputError(f"--vary takes NAME=A,B,..., such as label_noise=0.1,0.25, not {spec!r}")
        name = name.strip().replace("-", "_")
        grid.setdefault(name, []).extend(checked(name, value.strip()) for value in values.split(","))
    return grid


def add_access(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--raw-dir", type=Path, metavar="DIR", help="raw files, in any layout (default: download them)")
    parser.add_argument("--mirror", metavar="URL", help="download from this folder address (default: the publisher's)")


def _positive(unit: str) -> Callable[[str], float]:
    def number(text: str) -> float:
        try:
            return positive_number(text, unit)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return number


def add_rpm(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--rpm", type=_positive("rpm"), default=math.nan, help=f"shaft speed, in rpm (default: {default})"
    )


def add_signal_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sample-rate",
        type=_positive("Hz"),
        metavar="HZ",
        help="in Hz (default: from the manifest, WAV header or time column)",
    )
    parser.add_argument(
        "--channel",
        default="",
        metavar="NAME",
        help="a variable, field, or column name or number from 1 (default: the only one)",
    )


def access_of(args: argparse.Namespace) -> "Access":
    from jaxfd.data.recording import Access

    given = {name: value for name, value in vars(args).items() if name in Access.__dataclass_fields__}
    return Access(**given, show_downloads=True)

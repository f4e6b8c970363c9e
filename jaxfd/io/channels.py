"""What every reader gives: a file's channels. And which of them a user means."""

import fnmatch
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxfd.errors import InputError
from jaxfd.io.rates import Rate, letters, seconds_in, stated_rate

FEWEST_SAMPLES = 8  # a shorter variable is a note about the signal, not the signal
MOST_CHANNELS = 256
HEAD = 4096  # samples that tell a time from a signal
ALSO = "|"  # between the names of channels

_TIME = re.compile(r"\b(t|x.axis|x.value|elapsed|zeit|temps|tiempo|tempo)\b|time", re.IGNORECASE)
_SECONDS = re.compile(r"(?:^|[\s(\[/_])((?:milli|micro|nano|[mµμun])?s(?:ec(?:ond)?s?)?)[\s)\]]*$", re.IGNORECASE)


def spelled(name: str) -> str:
    """Without letter case or repeated spaces. `run/x` is `run.x`."""
    return " ".join(name.casefold().replace("/", ".").strip(". ").split())


class Channel(NamedTuple):
    name: str
    number: int | None  # its column, from 1
    values: Any  # an array, or anything that gives one when it is sliced; of a table, only its first rows
    length: int
    rates: tuple[Rate, ...] = ()  # that the file states for it
    trouble: str = ""  # why it cannot be read as a signal
    is_clock: bool = False  # whether its values are known to be seconds

    def title(self) -> str:
        return self.name or f"column {self.number}"

    def names(self) -> set[str]:
        """Its name, with or without a unit, and with or without the groups that hold it; and its place."""
        found = {f"column {self.number}"} if self.number else set()
        for name in map(spelled, (self.name, re.sub(r"\s*[\[(].*", "", self.name))):
            endings = (name[dot.end() :] for dot in re.finditer(r"\.", name))
            found |= {name, *(ending for ending in endings if not ending.isdigit())}
        return found - {""}

    def time_unit(self) -> float | None:
        """Seconds in one unit, if that is known."""
        match = _SECONDS.search(self.name.replace("m/s", ""))
        return 1.0 if self.is_clock else seconds_in(letters(match[1])) if match else None

    def says_time(self) -> bool:
        return bool(self.time_unit() or _TIME.search(self.name.rpartition(".")[2].replace("_", " ")))

    def head(self) -> np.ndarray:
        head = np.asarray(self.values[:HEAD], float)
        return head[np.isfinite(head)]

    def is_axis(self) -> bool:
        """A time or an index rises steadily, as vibration never does for long."""
        if self.is_clock or self.trouble:
            return self.is_clock
        steps = np.diff(head := self.head())
        if not (len(steps) and head[-1] > head[0]):  # coarse times may not have moved yet
            return bool(len(steps) and not steps.any() and (self.time_unit() or self.name.lower() in ("t", "time")))
        if self.says_time():
            return bool((steps >= 0).mean() > 0.9)
        first, last = float(head[0]), float(head[-1])
        line = np.linspace(first, last, len(head))
        straight = np.abs(head - line).max() < 0.2 * (last - first)
        return bool((steps >= 0).all() and straight)


def _loaded(channels: Sequence[Channel]) -> list[np.ndarray]:
    return [np.asarray(channel.values[:]) for channel in channels]


class Contents(NamedTuple):
    channels: list[Channel]
    load: Callable[[Sequence[Channel]], list[np.ndarray]] = _loaded
    doubt: str = ""  # why the file may hold more, or other names, than its channels show


def sorted_out(path: Path, contents: Contents) -> tuple[list[Channel], list[Channel]]:
    """The signals, and the clocks. A column that repeats the sample rate is neither, and goes to the signals' rates."""
    signals, axes, rates = [], [], []
    for channel in contents.channels:
        if channel.is_axis():
            axes.append(channel)
        elif len(head := np.unique(channel.head())) == 1 and (stated := stated_rate(channel.name, head)):
            rates += stated
        else:
            signals.append(channel)
    if not signals:
        what = "its numbers only rise, as times do" if axes else f"no row or column of {FEWEST_SAMPLES} or more numbers"
        raise InputError(f"{path} holds no signal: {what}{contents.doubt}")
    # An unnamed axis is time only if it cannot be a count of samples.
    clocks = [axis for axis in axes if axis.says_time()]
    clocks = clocks or [axis for axis in axes if not axis.name.strip("0123456789") and (axis.head() % 1).any()]
    return [signal._replace(rates=(*signal.rates, *rates)) for signal in signals], clocks


def chosen(path: Path, signals: list[Channel], wanted: str, only_one: bool, doubt: str) -> list[Channel]:
    """Those that are named, by names, numbers or patterns. With no name, all that can be read."""
    found: dict[int, Channel] = {}
    # An oscilloscope names its channels 1 and 2, and those are not its first two columns.
    numbered = all(re.fullmatch(r"\d+( \(.*)?", signal.name) for signal in signals)
    for name in map(spelled, wanted.split(ALSO)):
        exact = [c for c in signals if name and spelled(c.name) == name]
        by_place = [c for c in signals if not numbered and str(c.number) == name]
        named = by_place or exact or [c for c in signals if name in c.names()]
        matches = named or [c for c in signals if fnmatch.filter(c.names() or [""], name.replace("[", "[[]") or "*")]
        if matches and all(channel.trouble for channel in matches):
            raise InputError(f"{path}: {matches[0].title()} {matches[0].trouble}")
        found |= {id(channel): channel for channel in matches if not channel.trouble}
        if not matches or len(named) > 1 or (only_one and len(found) > 1):
            trouble = (
                f"has no single channel {wanted if ALSO not in wanted else name!r}"
                if name
                else "holds more than one signal"
            )
            choices = ", ".join(channel.title() for channel in signals[:20] if not channel.trouble)
            raise InputError(f"{path} {trouble}: choose from {choices}, with `channel` or a channel column{doubt}")
    return list(found.values())


def clock_of(signal: Channel, clocks: Sequence[Channel]) -> Channel | None:
    """The last one before it in a table; among variables, the one whose name starts most like its own."""
    fitting = [clock for clock in clocks if clock.length == signal.length]
    before = [clock for clock in fitting if clock.number and signal.number and clock.number < signal.number]
    if before:
        return before[-1]
    return max(fitting, key=lambda clock: signal.name.startswith(clock.name.rpartition(".")[0]), default=None)

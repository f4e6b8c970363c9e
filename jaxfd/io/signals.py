"""Read signals from any kind of file, with their sample rate."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxfd.errors import InputError
from jaxfd.io.channels import ALSO, Channel, chosen, clock_of, sorted_out
from jaxfd.io.formats import Request, opened
from jaxfd.io.rates import HIGHEST_RATE, LOWEST_RATE, Rate, agreed_rate, clock_rate
from jaxfd.io.text import decimal_mark

MOST_BYTES, MOST_SAMPLES = 2**33, 2**31
MOST_BESIDE_TIMES = 2**26  # samples; the times of a longer recording are read first, and let go


class Signal(NamedTuple):
    name: str
    values: np.ndarray  # [time]
    rate: float
    channel: str = ""


def read_signal(
    path: Path | str, channel: str = "", sample_rate: float | None = None, decimal: str = ""
) -> tuple[np.ndarray, float]:
    """A file's signal `[time]`, in its own number type, and its rate in Hz.

    Args:
        path: a text, MAT, NumPy, WAV, HDF5, Parquet, UFF 58, TDMS or LabVIEW file.
        channel: a variable, a header or a column's number from 1, if the file has several signals.
        sample_rate: needed if the file states none. If it does, this must agree.
        decimal: `"point"` or `"comma"`, for a text file whose numbers could be read either way.
    """
    (found,) = read_signals(Path(path), str(channel), sample_rate, decimal, only_one=True)
    return found.values, found.rate


def read_signals(
    path: Path,
    channels: str = "",
    sample_rate: float | None = None,
    decimal: str = "",
    only_one: bool = False,
    most_samples: int | None = None,
) -> list[Signal]:
    """Every signal that `channels` names, by names or patterns such as `*_DE_time` joined by `|`; or else all."""
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is larger than the limit of {MOST_BYTES >> 30} GiB: split it")
    with opened(request := Request(path, decimal_mark(decimal), most_samples or MOST_SAMPLES)) as contents:
        signals, clocks = sorted_out(path, contents)
        signals = chosen(path, signals, channels, only_one, contents.doubt)
        request.check_length(max(signal.length for signal in signals))
        own = [clock_of(signal, clocks) for signal in signals]
        needed = list({id(clock): clock for clock in own if clock}.values())
        if max(signal.length for signal in signals) > MOST_BESIDE_TIMES:
            by_clock, values = _rates(path, needed, contents.load(needed) if needed else []), contents.load(signals)
        else:
            values = contents.load([*signals, *needed])
            by_clock = _rates(path, needed, values[len(signals) :])
    return [
        Signal(
            one.title(),
            samples,
            agreed_rate(path, [*one.rates, *by_clock.get(id(clock), ())], sample_rate),
            one.title(),
        )
        for one, clock, samples in zip(signals, own, values, strict=False)
    ]


def _rates(path: Path, clocks: list[Channel], times: list[np.ndarray]) -> dict[int, list[Rate]]:
    return {
        id(clock): clock_rate(f"{clock.title()} of {path}", own, clock.time_unit())
        for clock, own in zip(clocks, times, strict=True)
    }


def names_several(channels: str) -> bool:
    return any(mark in channels for mark in f"{ALSO}*?")


def check_signal(name: str, signal: np.ndarray, rate: float) -> None:
    """Refuse what no command can use."""
    if signal.ndim != 1 or signal.dtype.kind not in "fiu" or not signal.size:
        raise InputError(f"{name} must be one row of real numbers, not {signal.dtype} of shape {signal.shape}")
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise InputError(
            f"{name} has a sample rate of {rate:g}: give it in Hz, from {LOWEST_RATE} to {HIGHEST_RATE:,.0f}"
        )
    if not max(abs(float(signal.min())), abs(float(signal.max()))) < 1e15:
        place = int(np.argmin(np.abs(signal) < 1e15))
        raise InputError(f"{name} holds NaN, infinite or absurd values: sample {place + 1} is {signal[place]}")

"""Sample rates, from what a file states and from its times."""

import math
import re
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxfd.errors import InputError

LOWEST_RATE, HIGHEST_RATE = 100, 1e7  # that the commands take. A number with no unit is a rate only within them.
RATE_TOLERANCE = 0.01
BLOCK = 32  # times, whose middle one stands for them all
PIECE, OVERLAP = 2**22, 2**12  # times that are checked at once, and those before them that are checked again

_RATE = r"(sampl(e|ing)|scan|acquisition)(rate|freq(uency)?)|fs|sr|sps|fsamp|abtast(rate|frequenz)"
_STEP = r"(sampl(e|ing)|time)(interval|period|step)|dt|delta[tx]|(x|wf)increment"
_KEY = re.compile(rf"(?:(?P<rate>{_RATE})|{_STEP})(?:in)?(?P<unit>[km]?(?:hz|sa?s|sps)|[mun]?s(?:ec(?:onds?)?)?)?")
_STATEMENT = re.compile(r"([^\W\d][^=:,;\t|\d]*?)[\s=:,;|\"']+(\d[\d.,]*(?:e[+-]?\d+)?)[\s,;\"(\[]*([a-zµμ/]*)", re.I)
_SECONDS = {"m": 1e-3, "u": 1e-6, "n": 1e-9, "s": 1.0}


class Rate(NamedTuple):
    hertz: float
    doubt: float = 0.0  # as a share
    has_unit: bool = True  # if not, its times were taken for seconds

    def agrees_with(self, other: float) -> bool:
        scales = (1,) if self.has_unit else (1, 1e3, 1e6, 1e9)
        return any(abs(self.hertz * scale / other - 1) <= RATE_TOLERANCE + self.doubt for scale in scales)

    @property
    def is_usable(self) -> bool:
        return self.doubt <= RATE_TOLERANCE and (self.has_unit or LOWEST_RATE <= self.hertz <= HIGHEST_RATE)


def letters(text: str) -> str:
    return re.sub(r"[^a-z]", "", re.sub("[µμ]", "u", text.lower()))


def seconds_in(unit: str) -> float:
    """Of a unit of time, such as `ms` or `seconds`."""
    return _SECONDS["u" if unit.startswith("micro") else unit[0]]


def stated_rate(name: str, value: object, unit: str = "") -> list[Rate]:
    """The rate, if a variable, attribute or header entry of this name and value states one."""
    key, number = _KEY.fullmatch(letters(name)), np.asarray(value)
    if not key or number.size != 1:
        return []
    if number.dtype.kind not in "fiu":
        return rates_in(
            f"{name}={number.item().decode(errors='replace') if number.dtype.kind == 'S' else number.item()}"
        )
    with_unit, amount = _KEY.fullmatch(letters(name + unit)), float(number.item())
    unit = key["unit"] or (with_unit and with_unit["unit"]) or ""
    if not 0 < amount < np.inf:
        return []
    hertz = amount * {"k": 1e3, "m": 1e6}.get(unit[:1], 1) if key["rate"] else 1 / (amount * _SECONDS.get(unit[:1], 1))
    # With no unit, `fs` may be in kHz, or be the shaft's frequency.
    return [Rate(round(hertz, 6))] if unit or LOWEST_RATE <= hertz <= HIGHEST_RATE else []


def rates_in(line: str) -> list[Rate]:
    """Those that a line of a header states, as `Sample Rate,25600` or `# fs = 25.6 kHz` does."""
    found = []
    for name, digits, unit in _STATEMENT.findall(line):
        digits = digits.rstrip(".,")
        if re.fullmatch(r"[1-9]\d?[.,]\d{3}|[1-9]\d{0,2}([.,]\d{3}){2}", digits) and "k" not in (name + unit).lower():
            digits = re.sub("[.,]", "", digits) if (key := _KEY.fullmatch(letters(name))) and key["rate"] else digits
        if re.fullmatch(r"\d+[.,]?\d*(e[+-]?\d+)?", digits, re.I):
            words = name.split()
            endings = (
                stated_rate(" ".join(words[at:]), float(digits.replace(",", ".")), unit) for at in range(len(words))
            )
            found += next(filter(None, endings), [])
    return found


def clock_rate(name: str, times: np.ndarray, unit: float | None) -> list[Rate]:
    """The rate of a column of times, which may be rounded or jittery. `unit` is in seconds, if it is known."""
    if len(times) <= PIECE:
        return _piece_rate(name, times, unit, 0)
    ends = np.linspace(0, len(times), len(times) // PIECE + 2).astype(int)
    starts = np.maximum(ends[:-1] - OVERLAP, 0)
    rates = [rate for a, b in zip(starts, ends[1:], strict=True) for rate in _piece_rate(name, times[a:b], unit, a)]
    if not all(rate.agrees_with(rates[0].hertz) for rate in rates):
        raise InputError(f"the times in {name} are not evenly spaced: they have the rates {_listed(rates)} Hz")
    return [rates[0]._replace(hertz=statistics.median(rate.hertz for rate in rates))] if rates else []


def _piece_rate(name: str, times: np.ndarray, unit: float | None, start: int) -> list[Rate]:
    steps = np.diff(times if times.dtype.kind == "f" else times.astype(np.int64))
    least, most = (float(steps.min()), float(steps.max())) if len(steps) else (0, 0)
    if not math.isfinite(most - least):
        raise InputError(f"{name} has times that are missing")
    if unit is None and times[0] > 1e8:  # since 1970, so the size tells the unit
        unit = 1e-3 ** round(math.log10(float(times[0]) / 1e9) / 3)
    if least > 0.75 * most:
        scatter, span = most - least, float(times[-1] - times[0])
        step = span / len(steps)
    else:
        # A time that is printed several times over stands for the middle one of those samples.
        firsts = np.flatnonzero(steps) + 1
        if len(firsts) < 5:
            return []
        if len(firsts) == len(steps):
            firsts = np.arange(len(times) + 1)
        places, times = (firsts[:-1] + firsts[1:] - 1) / 2, times[firsts[:-1]].astype(np.float64) - times[0]
        scatter, span = _scatter(name, start, places, times), times[-1] - times[0]
        step = span / (places[-1] - places[0])
    hertz, doubt = 1 / (step * (unit or 1)), 2 * scatter / span + 1e-9
    rounded = (round(hertz, digits) for digits in range(-2, 3))
    return [
        Rate(
            float(next((near for near in rounded if abs(near / hertz - 1) <= min(doubt, 1e-3)), hertz)),
            doubt,
            bool(unit),
        )
    ]


def _scatter(name: str, start: int, places: np.ndarray, times: np.ndarray) -> float:
    """How far the times stray from even steps. Jitter and rounding come back to those, and after a gap they do not."""
    reach, size = max(len(places) // 8, 1), int(np.clip(len(places) // 8, 1, BLOCK))
    step = np.median((times[reach:] - times[:-reach]) / (places[reach:] - places[:-reach]))
    if not step > 0:
        raise InputError(f"the times in {name} do not rise")
    strays = times - step * places
    blocks = np.sort(strays[: len(strays) // size * size].reshape(-1, size))
    # The ends stand as blocks of their own, so that a gap beside one shows too.
    middles = np.r_[strays[0], blocks[:, size // 2], strays[-1]]
    widths = blocks[:, size * 7 // 8] - blocks[:, size // 8]
    before, after = np.r_[widths[0], widths[:-1]], np.r_[widths[1:], widths[-1]]
    allowed = np.maximum(0.75 * step + 1e-3 * step * size * (places[-1] / len(places)), 1.5 * np.maximum(before, after))
    allowed[[0, -1]] = 2 * allowed[[min(1, len(allowed) - 1), max(len(allowed) - 2, 0)]]
    shifts = middles[2:] - middles[:-2]
    jumps = np.abs(shifts) > allowed
    if jumps.any():
        around = slice(first := max((int(jumps.argmax()) - 1) * size, 0), first + 4 * size)
        moves = np.diff(strays[around], prepend=strays[first])
        largest = int(np.abs(moves).argmax())
        sample = start + places[around][largest]
        raise InputError(
            f"the times in {name} are not evenly spaced: samples are missing before sample {sample + 1:,.0f}"
        )
    return float(2 * max(widths[0], widths[-1]) + (step if places[-1] > len(places) + 1 else 0))


def agreed_rate(path: Path, stated: Sequence[Rate], given: float | None) -> float:
    """A given rate must be one that the file states, and settles it if the file states two."""
    usable = [rate for rate in stated if rate.is_usable]
    if given:
        if (binding := [rate for rate in stated if rate.has_unit or rate.is_usable]) and not any(
            rate.agrees_with(given) for rate in stated
        ):
            raise InputError(f"{path} says that it is sampled at {_listed(binding)} Hz, but {given:g} Hz was given")
        return float(given)
    if not usable:
        raise InputError(f"{path} does not state its sample rate: give `sample_rate`, or a sample_rate column")
    if not all(rate.agrees_with(usable[0].hertz) for rate in usable):
        raise InputError(f"{path} states the sample rates {_listed(usable)} Hz: say which is right with `sample_rate`")
    return usable[0].hertz


def _listed(rates: Iterable[Rate]) -> str:
    return " and ".join(dict.fromkeys(f"{rate.hertz:g}" for rate in rates))

"""Diagnose recordings with no labels and no training, from the bearing's fault orders."""

import dataclasses
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxfd.datasets.recording import Recording, checked_rpm
from jaxfd.datasets.screening import refuse
from jaxfd.diagnosis.diagnoses import Diagnosis
from jaxfd.diagnosis.judgement import Judgement
from jaxfd.diagnosis.plant import GivenBaseline, judgements, nearest_sensors
from jaxfd.diagnosis.readings import Reading, checked, moments_of, read_ahead, reading
from jaxfd.diagnosis.trend import series, trend
from jaxfd.diagnosis.verdicts import NOT_READ, UNSURE
from jaxfd.errors import InputError, Note, warn
from jaxfd.io.inputs import entries_of
from jaxfd.io.manifest import Entry
from jaxfd.io.signals import Signal
from jaxfd.runs.record import OK
from jaxfd.signal.bearings import Bearing, as_bearing


class Diagnosed(NamedTuple):
    rows: list[Diagnosis]  # one for each file or manifest row
    readings: list[Reading]  # one for each channel of those


def diagnose(
    signal: Any,
    sample_rate: float | None = None,
    rpm: float = math.nan,
    bearing: Bearing | str | None = None,
    *,
    baseline: Any = (),
    baseline_rpm: float = math.nan,
    channel: str = "",
    decimal: str = "",
) -> Any:
    """Name a bearing's faults from the lines in its vibration's envelope.

    Args:
        signal: an array `[time]` or `[time, channels]`; or a file, a folder or a manifest, or a list of those.
        sample_rate: in Hz. A file may state its own, and a manifest's cells win over this and the next two.
        rpm: the shaft's nominal speed, which may be up to 8% off.
        bearing: a `Bearing`, or a designation such as `"6205"`.
        baseline: healthy recordings of the same machine: a list of arrays at the same rate, or paths.
        baseline_rpm: their speed, if it is not `rpm`.
        channel: which signals of a file to judge, such as `"*_DE_time"`. By default all are.
        decimal: as for `read_signal`.

    Returns:
        A `Diagnosis` of an array. Of paths, a list with one for each file or manifest row, in order.
    """
    kind = as_bearing(bearing)
    speed, healthy_speed = checked_rpm(rpm), checked_rpm(rpm if math.isnan(baseline_rpm) else baseline_rpm)
    healthy = [baseline] if isinstance(baseline, str | os.PathLike) or _is_one_signal(baseline) else list(baseline)
    paths = [signal] if isinstance(signal, str | os.PathLike) else signal
    if is_paths := _are_paths(paths):
        rows = surveyed(entries_of([*map(Path, paths)], sample_rate, channel, speed, warn, decimal), kind, warn)
    else:
        rows = [_of_array("signal", signal, sample_rate, speed, kind)]
    if _are_paths(healthy):
        past = surveyed_baseline(
            entries_of([*map(Path, healthy)], sample_rate, channel, healthy_speed, warn, decimal), rows, warn
        )
    else:
        past = [_of_array(f"baseline[{n}]", one, sample_rate, healthy_speed, kind) for n, one in enumerate(healthy)]
    found = diagnosed(rows, past, warn).rows
    return found if is_paths else found[0]


def _are_paths(given: Any) -> bool:
    return isinstance(given, list | tuple) and bool(given) and isinstance(given[0], str | os.PathLike)


def _is_one_signal(given: Any) -> bool:
    return hasattr(given, "shape") and (len(given.shape) == 1 or given.shape[0] > given.shape[1])


def _of_array(name: str, values: Any, rate: float | None, rpm: float, bearing: Bearing | None) -> list[Reading]:
    if rate is None or math.isnan(rpm) or not isinstance(bearing, Bearing):
        raise InputError("an array needs its `sample_rate`, its `rpm` and a `bearing`, such as jaxfd.Bearing('6205')")
    views = Recording(name, np.asarray(values), float(rate)).channels()
    signals = [checked(Signal(view.name, view.signal, float(rate), f"column {n}")) for n, view in enumerate(views, 1)]
    if all(one.error for one in signals):
        raise InputError(signals[0].error)
    return [reading(one, rpm, bearing, None) for one in signals]


def surveyed(entries: Sequence[Entry], default: Bearing | None, note: Note) -> list[list[Reading]]:
    """Each entry's channels. What the entries lack is refused before any file is read."""
    bearings, problems = [], dict[str, None]()
    for entry in entries:
        try:
            bearings.append(_bearing_of(entry, default))
        except InputError as error:
            problems[str(error)] = None
    if len(problems) == 1:
        raise InputError(*problems)
    refuse(list(problems))
    if any(entry.time and not entry.bearing for entry in entries):
        note("a trend needs the bearing column as well as the time column")
    rows = zip(entries, bearings, moments_of(entries), read_ahead(entries), strict=True)
    return [[reading(one, entry.rpm, kind, entry, moment) for one in read] for entry, kind, moment, read in rows]


def _bearing_of(entry: Entry, default: Bearing | None) -> Bearing:
    if math.isnan(entry.rpm):
        raise InputError(f"{entry.where} has no rpm" if entry.listed else "the shaft's speed is needed: give `rpm`")
    if (bearing := entry.bearing_type() or default) is None:
        where = f"{entry.where} has no bearing_type, bpfo or bpfi" if entry.listed else "the bearing is needed"
        raise InputError(f"{where}: give `bearing_type`, or `bpfo` and `bpfi`")
    return bearing


def surveyed_baseline(entries: Sequence[Entry], rows: Sequence[list[Reading]], note: Note) -> list[list[Reading]]:
    """What these do not say is taken from the `rows` that are to be judged, if those agree on it."""
    surveys = [one.survey for row in rows for one in row if one.survey]
    if not surveys:
        return []
    speeds = [one.nominal_rpm for one in surveys]
    if max(speeds) > 1.1 * min(speeds) and any(math.isnan(entry.rpm) for entry in entries):
        raise InputError("the baseline's speed is needed: give `baseline_rpm`, or list it in a manifest")
    known = [entry._replace(rpm=float(np.median(speeds))) if math.isnan(entry.rpm) else entry for entry in entries]
    return surveyed([entry._replace(time="") for entry in known], surveys[0].bearing, note)


def diagnosed(rows: Sequence[list[Reading]], baseline: Sequence[list[Reading]], note: Note) -> Diagnosed:
    readings, healthy = ([one for row in group for one in row] for group in (rows, baseline))
    found = judgements(readings, GivenBaseline(healthy, note) if healthy else None)
    each = list(map(_diagnosis, readings, found, strict=True))
    for row, other in nearest_sensors(readings, found).items():
        named_apart = readings[other].place.bearing not in ("", readings[row].place.bearing) or other == row
        each[row] = dataclasses.replace(each[row], nearest=(named_apart and each[other].bearing) or each[other].path)
    for members in series([one.place for one in readings]):
        _add_trend(each, [row for row in members if (one := found[row]) and one.readable and each[row].time])
    ends = np.cumsum([len(row) for row in rows])
    return Diagnosed([_worst(each[end - len(row) : end]) for row, end in zip(rows, ends, strict=True)], readings)


def _diagnosis(one: Reading, found: Judgement | None) -> Diagnosis:
    if one.survey is None or found is None:
        return Diagnosis(one.name, "", None, f"{NOT_READ}: {one.trouble}", bearing=one.place.bearing, time=one.time)
    return Diagnosis(
        path=one.name,
        prediction=found.prediction,
        confidence=round(found.confidence, 2),
        status=f"{UNSURE}: {found.doubt}" if found.doubt else OK,
        alarm=found.alarm,
        rpm=round(one.survey.rpm, 1),
        depth=round(one.survey.depth, 3),
        level=float(f"{one.survey.level:.4g}"),
        kurtosis=round(float(one.survey.signs.kurtosis), 2),
        when=found.when,
        bearing=one.place.bearing,
        time=one.time,
        change=(found.change.alarm or found.change.fallen) if found.change else "",
    )


def _add_trend(each: list[Diagnosis], members: list[int]) -> None:
    own = [each[row] for row in members if each[row].bearing]
    if found := trend([one.alarm for one in own], [one.level or 0 for one in own], [one.depth or 0 for one in own]):
        for row in members[found.since :]:
            each[row] = dataclasses.replace(each[row], since=own[found.since].time, trend=found.course)


def _worst(channels: Sequence[Diagnosis]) -> Diagnosis:
    def gravity(one: Diagnosis) -> tuple[bool, bool, bool, float]:
        return bool(one.faults), one.alarm, one.status != OK, (one.depth or 0) * (one.level or 0)

    return channels[0] if len(channels) == 1 else dataclasses.replace(max(channels, key=gravity), channels=(*channels,))

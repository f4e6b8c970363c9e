"""The files of test and measurement software: UFF 58, TDMS and LabVIEW's text."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxfd.errors import InputError
from jaxfd.io.channels import FEWEST_SAMPLES, Channel, Contents
from jaxfd.io.formats import Request
from jaxfd.io.rates import Rate, clock_rate, stated_rate
from jaxfd.io.text import decoded

UFF_FUNCTION, UFF_GENERAL, UFF_TIME_RESPONSE, UFF_UNKNOWN, UFF_TIME = 58, 0, 1, 0, 17
NOT_IN_TIME = "is a spectrum or another function, and not a signal in time"


def _of_step(seconds: float, digits: int = 6) -> Rate:
    """The roundest rate whose step is printed so, to so many significant digits."""
    rates = (round(1 / seconds, places) for places in range(-3, 4))
    half_a_digit = 0.51 * 10.0 ** (math.floor(math.log10(seconds)) - digits + 1)
    return Rate(next((rate for rate in rates if rate and abs(1 / rate - seconds) <= half_a_digit), 1 / seconds))


def uff(request: Request, held: contextlib.ExitStack) -> Contents:
    import pyuff

    file = pyuff.UFF(str(request.path))
    places = np.flatnonzero(file.get_dataset_types() == UFF_FUNCTION).tolist()
    if not places:
        raise InputError(f"{request.path} is cut short, or has no dataset 58, which holds signals")
    request.check_length(max(file.read_datasets(place, header_only=True)["num_pts"] for place in places))
    return Contents(
        [_uff_channel(request, number, file.read_datasets(at)) for number, at in enumerate(places, start=1)]
    )


def _uff_channel(request: Request, number: int, found: dict[str, Any]) -> Channel:
    name, values = next((found[key] for key in ("id1", "rsp_ent_name") if found[key] != "NONE"), ""), found["data"]
    in_time = found["func_type"] in (UFF_GENERAL, UFF_TIME_RESPONSE) and found["abscissa_spec_data_type"] in (
        UFF_UNKNOWN,
        UFF_TIME,
    )
    if not in_time or np.iscomplexobj(values) or "hz" in found["abscissa_axis_units_lab"].lower():
        return Channel(name, number, np.zeros(0), 0, trouble=NOT_IN_TIME)
    if len(values) < found["num_pts"]:
        trouble = f"is cut short: it has {len(values):,} of its {found['num_pts']:,} samples"
        return Channel(name, number, np.zeros(0), 0, trouble=trouble)
    unit = 1e-3 if found["abscissa_axis_units_lab"].strip() == "ms" else 1.0
    if found["abscissa_spacing"]:
        rates = [_of_step(unit * found["abscissa_inc"])] if found["abscissa_inc"] > 0 else []
    else:
        rates = clock_rate(f"{name} of {request.path}", found["x"], unit)
    return Channel(name, number, values[: found["num_pts"]], found["num_pts"], tuple(rates))


def tdms(request: Request, held: contextlib.ExitStack) -> Contents:
    import nptdms

    file, channels = held.enter_context(nptdms.TdmsFile.open(request.path)), list[Channel]()
    if file.file_status.incomplete_final_segment:
        raise InputError(f"{request.path} is cut short: its last segment is not whole")
    found = [(group, channel) for group in file.groups() for channel in group.channels()]
    for group, channel in ((g, c) for g, c in found if len(c) >= FEWEST_SAMPLES and c.dtype.kind in "fiuM"):
        name, facts = f"{group.name}/{channel.name}", file.properties | group.properties | channel.properties
        rates = [rate for key, value in facts.items() if key != "wf_increment" for rate in stated_rate(key, value)]
        # LabVIEW writes a step of 1 for an array that has none.
        if 0 < (step := facts.get("wf_increment", 1)) != 1:
            rates = [_of_step(step, 12)]
        in_hertz = "hz" in str(facts.get("wf_xunit_string")).lower() or "freq" in str(facts.get("wf_xname")).lower()
        is_clock = channel.dtype.kind == "M"
        values = (channel[:] - channel[0]) / np.timedelta64(1, "s") if is_clock else channel
        trouble = NOT_IN_TIME if in_hertz else ""
        channels.append(Channel(name, len(channels) + 1, values, len(channel), tuple(rates), trouble, is_clock))
    return Contents(channels)


def lvm(request: Request, held: contextlib.ExitStack) -> Contents:
    import lvm_read

    request.check_length(request.path.stat().st_size // 64)  # no line of one channel is longer
    # Its `read` would unpickle any file beside this one that has the right name.
    file = lvm_read.read_str(decoded(request.path, request.path.stat().st_size)[0].replace("\r\n", "\n"))
    segments = [list(_lvm_channels(file[number], file.get("X_Columns", "One"))) for number in range(file["Segments"])]
    starts, first = [file[number]["X0"][0] for number in range(file["Segments"])], segments[0]
    lengths = [max(channel.length for channel in segment) for segment in segments]
    step = file[0]["Delta_X"][0]
    if all(
        abs(gap - length * step) < step / 2 + 1e-3 * length * step
        for gap, length in zip(np.diff(starts), lengths, strict=False)
    ):
        joined = [np.concatenate([segment[place].values for segment in segments]) for place in range(len(first))]
        return Contents(
            [c._replace(values=values, length=len(values)) for c, values in zip(first, joined, strict=True)]
        )
    return Contents(  # each segment is a recording of its own
        [
            channel._replace(name=f"segment {number}/{channel.name}", number=None)
            for number, segment in enumerate(segments, start=1)
            for channel in segment
            if not channel.is_clock
        ]
    )


def _lvm_channels(segment: dict[str, Any], x_columns: str) -> Iterator[Channel]:
    signals = 0
    for place, (name, values) in enumerate(zip(segment["Channel names"], segment["data"].T, strict=False)):
        values = values[: np.flatnonzero(~np.isnan(values)).max(initial=-1) + 1]
        own = 2 * signals if x_columns == "Multi" else signals  # the place of its facts in the header
        signals += name != "X_Value"
        if name == "X_Value":
            yield Channel(name, place + 1, values, len(values), is_clock=True)
        elif name != "Comment" and len(values):
            step, trouble = segment["Delta_X"][own], "" if segment["X_Dimension"][own] in ("Time", "") else NOT_IN_TIME
            # LabVIEW prints a step to six places, unless it is under 0.0001.
            digits = 7 + math.floor(math.log10(step)) if step >= 1e-4 else 7
            rates = (_of_step(step, digits),) if 0 < step != 1 else ()
            if len(values) < FEWEST_SAMPLES:
                trouble = f"has only {len(values)} samples"
            yield Channel(name, place + 1, values, len(values), rates, trouble)

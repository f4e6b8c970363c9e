"""A whole recording, and a task's recordings together."""

import dataclasses
import hashlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxfd.errors import InputError
from jaxfd.io.channels import MOST_CHANNELS

SAME_SPEED = 0.01


@dataclasses.dataclass(frozen=True, eq=False)
class Recording:
    name: str
    signal: np.ndarray  # [time], or [time, channels] for several sensors on one bearing
    sample_rate: float
    label: str = ""  # empty if unlabelled
    domain: str = ""
    rpm: float = math.nan
    bearing: str = ""  # the physical one
    orders: tuple[float, ...] = ()  # of its faults, if they are known
    teaches: bool = True  # if not, it gives no windows, and only verdicts are checked against it

    def content(self) -> str:
        """A hash of the samples, which finds one recording under two names."""
        return hashlib.sha256(np.ascontiguousarray(self.signal).data).hexdigest()

    def channels(self) -> list[Recording]:
        """A recording for each channel. Each is another view of the same bearing, and gives windows of its own."""
        if self.signal.ndim == 1:
            return [self]
        if self.signal.ndim != 2 or not 0 < self.signal.shape[1] <= MOST_CHANNELS:
            raise InputError(f"{self.name} must have the shape [time] or [time, channels], not {self.signal.shape}")
        columns = enumerate(self.signal.T, start=1)
        return [dataclasses.replace(self, name=f"{self.name}:{number}", signal=column) for number, column in columns]


class Provenance(NamedTuple):
    origin: str
    hashes: dict[str, str]  # of the raw files, by shard
    notes: list[str]


@dataclasses.dataclass(frozen=True, eq=False)
class Corpus:
    """The recordings of a task's domains, all at one sample rate."""

    recordings: list[Recording]
    classes: tuple[str, ...]
    provenance: Provenance

    def of(self, domain: str | None) -> list[Recording]:
        """One for each channel."""
        return [view for recording in self.recordings if recording.domain == domain for view in recording.channels()]


def checked_rpm(rpm: float) -> float:
    """NaN stands for an unknown speed."""
    if rpm <= 0 or math.isinf(rpm):
        raise InputError(f"rpm must be a positive number, not {rpm:g}")
    return float(rpm)


def distinct_speeds(target: Sequence[Recording], recordings: Sequence[Recording]) -> list[float]:
    """The target's middle speed, then the others that differ by more than a fault's slip. Empty if any is unknown."""
    if any(math.isnan(recording.rpm) for recording in recordings):
        return []
    middle = sorted(recording.rpm for recording in target or recordings)[len(target or recordings) // 2]
    speeds = [middle]
    for recording in (*target, *recordings):
        if np.abs(np.log(recording.rpm / np.array(speeds))).min() > SAME_SPEED:
            speeds.append(recording.rpm)
    return speeds

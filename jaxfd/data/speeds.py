"""Shaft speeds, and windows measured in shaft turns."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from jaxfd.data.recording import Recording
from jaxfd.errors import InputError
from jaxfd.settings import LONGEST_WINDOW, Settings

ASSUMED_RPM = 1200.0
SHORTEST_WINDOW = 256
SAME_SPEED = 0.01
MOST_SHRINKAGE = 4  # one stray short recording may shorten everybody's window by this much, and beyond it is refused


def checked_rpm(rpm: float) -> float:
    """NaN stands for an unknown speed."""
    if rpm <= 0 or math.isinf(rpm):
        raise InputError(f"rpm must be a positive number, not {rpm:g}")
    return float(rpm)


def turns_in(settings: Settings, sample_rate: float, rpm: float) -> float:
    """A window's length in shaft turns."""
    return settings.window / sample_rate * (rpm if settings.speed == "rpm" else ASSUMED_RPM) / 60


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


def fitted(settings: Settings, sample_rate: float, rpms: Sequence[float], rooms: Sequence[float]) -> Settings:
    """The settings with what depends on the recordings filled in. `rooms` are the samples that each can spare."""
    if (settings.encoding == "orders" or settings.turns) and np.isnan(rpms).any():
        settings = dataclasses.replace(settings, speed="unknown")
    if not settings.turns or not rooms:
        return settings
    from scipy.fft import prev_fast_len

    asked = settings.turns * settings.window / turns_in(settings, sample_rate, min(rpms))
    wanted = min(round(asked), LONGEST_WINDOW, float(np.median(rooms)))
    window = max(min(wanted, *rooms), wanted / MOST_SHRINKAGE, SHORTEST_WINDOW)
    return dataclasses.replace(settings, window=8 * prev_fast_len(int(window) // 8, real=True))

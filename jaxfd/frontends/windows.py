"""Windows of signal, each with what is known about where it came from."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np


class Windows(NamedTuple):
    """What a front end is given. There is no field for labels, so it cannot see any."""

    values: Any  # [rows, time]
    sample_rate: Any  # [rows], in Hz
    rpm: Any  # [rows]; NaN where it is not known
    bearing: Any  # [rows], the physical bearing's name
    orders: Any  # [rows, 4], that bearing's fault orders; NaN where they are not known

    @classmethod
    def of(
        cls,
        values: Any,
        sample_rate: float = math.nan,
        rpm: float = math.nan,
        bearing: str = "",
        orders: Sequence[float] = (),
    ) -> Self:
        """Windows of one recording."""
        rates, rpms, bearings = (np.full(len(values), fact) for fact in (sample_rate, rpm, bearing))
        return cls(values, rates, rpms, bearings, np.full((len(values), 4), orders or math.nan, np.float32))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def rows(self, chosen: np.ndarray | slice) -> Windows:
        return Windows(*(part[chosen] for part in self))

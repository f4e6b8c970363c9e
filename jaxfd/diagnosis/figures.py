"""A bearing's envelope spectrum with its fault lines marked, and its trend."""

import datetime
from typing import Any

import matplotlib.dates
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from jaxfd.diagnosis.standings import Standing
from jaxfd.io.pictures import legible
from jaxfd.signal.rhythms import SPECTRUM_ORDERS

INK, ALARM = "#1c2430", "#c0392b"
MARKS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
LEAST_HEIGHT = 0.3  # so that noise never fills the picture and looks like lines


def standing_figure(standing: Standing) -> Figure:
    figure = Figure((9.2, 4.6 if standing.history else 2.6), layout="constrained")
    panels = figure.subplot_mosaic("SS;LD" if standing.history else "S")
    draw_spectrum(panels["S"], standing.spectrum, standing.order_hz, standing.rpm, standing.marks)
    if standing.history:
        times, levels, depths, alarms = map(np.array, zip(*standing.history, strict=True))
        _course(panels["L"], times, levels, alarms, "vibration level (RMS)")
        _course(panels["D"], times, depths, alarms, "depth of the fault line")
    return figure


def draw_spectrum(axes: Any, spectrum: ArrayLike, order_hz: float, rpm: float, marks: dict[str, float]) -> None:
    shaft_hz, top = rpm / 60, min(3.3 * max(marks.values(), default=6), float(SPECTRUM_ORDERS[-1]))
    shown = (SPECTRUM_ORDERS > 0.2) & (top >= SPECTRUM_ORDERS)
    depths = np.array(spectrum)[shown]
    for colour, name, order in zip(MARKS, legible(list(marks))[0], marks.values(), strict=False):
        # A leading space keeps Matplotlib from hiding a name that starts with an underscore.
        label = f" {name}: {order * shaft_hz:.1f} Hz"
        lines = order * shaft_hz * np.arange(1, 4)
        axes.vlines(lines, 0, 1, colour, lw=4, alpha=0.35, label=label, transform=axes.get_xaxis_transform())
    axes.plot(SPECTRUM_ORDERS[shown] * order_hz, depths, color=INK, lw=0.8)
    axes.set(xlim=(0, top * shaft_hz), ylim=(0, max(1.08 * depths.max(), LEAST_HEIGHT)))
    axes.set(xlabel="frequency in the envelope (Hz)", ylabel="depth of modulation")
    if marks:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0.2, handlelength=1)


def _course(axes: Any, times: np.ndarray, values: np.ndarray, alarms: np.ndarray, name: str) -> None:
    if times.dtype.kind == "U":
        times = np.array([datetime.datetime.fromisoformat(time) for time in times])
        axes.xaxis.set_major_locator(locator := matplotlib.dates.AutoDateLocator(minticks=3, maxticks=8))
        axes.xaxis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(locator))
    else:
        axes.set_xlabel("time")
    axes.plot(times, values, ".-", color=INK, lw=0.8, ms=3)
    axes.plot(times[alarms], values[alarms], "o", color=ALARM, ms=3.5)
    axes.set(ylabel=name, ylim=(0, 1.1 * values.max() or 1))

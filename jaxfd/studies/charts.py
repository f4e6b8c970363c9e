"""The report's comparisons of methods. Each function yields `(name, caption, figure)`, if the results can show it."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from jaxfd.groups import grouped
from jaxfd.runs.record import RunRecord, variant_text
from jaxfd.studies.figures import MOST_PANELS, Drawn, legend, series_name, with_panels
from jaxfd.studies.looks import Looks
from jaxfd.studies.matrix import Ranking
from jaxfd.studies.significance import LEVEL
from jaxfd.studies.summary import Row, summarise

MOST_SERIES = 20
ACCURACY = "target accuracy (%)"


def _point(row: Row) -> tuple[float, float]:
    assert row.accuracy is not None
    return 100 * row.accuracy.mean, 100 * (row.accuracy.margin or math.nan)


def bars(results: Sequence[RunRecord], looks: Looks) -> Drawn:
    rows = [row for row in summarise(results) if row.accuracy]
    tasks, series = list(dict.fromkeys(row.task for row in rows)), grouped(rows, series_name)
    if not 0 < len(series) <= MOST_SERIES:
        return
    figure, (axes,) = with_panels(1, min(2 + len(tasks) * (0.35 + 0.1 * len(series)), 16), 3.2)
    width, styles = 0.84 / len(series), looks.bars([own[0].method for own in series.values()])
    for place, (own, style) in enumerate(zip(series.values(), styles, strict=True)):
        positions = [tasks.index(row.task) + (place - (len(series) - 1) / 2) * width for row in own]
        means, margins = zip(*map(_point, own), strict=True)
        axes.bar(positions, means, width, yerr=margins, error_kw={"linewidth": 0.8}, **style)
    slanted = {"rotation": 30, "ha": "right"} if len(tasks) > 7 else {}
    axes.set_xticks(range(len(tasks)), tasks, **slanted)
    axes.set(ylabel=ACCURACY, ylim=(0, 102))
    axes.grid(axis="y", alpha=0.3)
    legend(figure, [Patch(**style) for style in styles], list(series))
    yield "accuracy", "Accuracy at the last step. Whiskers are 95% intervals over seeds.", figure


def curves(results: Sequence[RunRecord], looks: Looks) -> Drawn:
    trained = [run for run in results if run.curve]
    tasks, series = list(grouped(trained, lambda run: run.task).items())[:MOST_PANELS], grouped(trained, series_name)
    if not 0 < len(series) <= MOST_SERIES:
        return
    figure, panels = with_panels(len(tasks), 3.4, 2.5)
    styles = dict(zip(series, looks.lines([runs[0].method for runs in series.values()]), strict=True))
    for axes, (task, runs) in zip(panels, tasks, strict=True):
        for name, seeds in grouped(runs, series_name).items():
            steps = [point["step"] for point in seeds[0].curve]
            values = 100 * np.array([[point["accuracy"] for point in run.curve] for run in seeds])
            axes.plot(steps, values.mean(0), **styles[name])
            axes.fill_between(steps, values.min(0), values.max(0), color=styles[name]["color"], alpha=0.15, lw=0)
        axes.set(title=task, xlabel="step", ylabel=ACCURACY, ylim=(0, 102))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    legend(figure, [Line2D([], [], **style) for style in styles.values()], list(styles))
    caption = "Learning curves: the mean and the range over seeds. They choose nothing; the last step counts."
    yield "curves", caption, figure


def sweeps(results: Sequence[RunRecord], looks: Looks) -> Drawn:
    rows = [row for row in summarise(results) if row.accuracy]
    rows = [row for row in rows if row.is_mean] or rows
    for name in dict.fromkeys(name for row in rows for name, _ in row.variant):
        values = sorted({dict(row.variant)[name] for row in rows if name in dict(row.variant)})
        if len(values) < 2:
            continue
        lines: dict[tuple[str, str], dict[int, Row]] = {}
        for row in rows:
            rest = dict(row.variant)
            if name in rest:
                place = values.index(rest.pop(name))
                label = " ".join([row.task, row.method, variant_text(tuple(rest.items()))]).strip()
                lines.setdefault((row.method, label), {})[place] = row
        figure, (axes,) = with_panels(1, 6, 3)
        styles = looks.lines([method for method, _ in lines])
        for points, style in zip(lines.values(), styles, strict=True):
            means, margins = zip(*(_point(points[place]) for place in sorted(points)), strict=True)
            axes.errorbar(sorted(points), means, margins, capsize=3, **style)
        axes.set_xticks(range(len(values)), [str(value) for value in values])
        axes.set(xlabel=name, ylabel=ACCURACY, ylim=(max(axes.get_ylim()[0], 0), min(axes.get_ylim()[1], 102)))
        axes.grid(alpha=0.3)
        legend(figure, [Line2D([], [], **style) for style in styles], [label for _, label in lines])
        yield f"sweep_{name}", f"Accuracy against {name}, with 95% intervals.", figure


def critical_difference(ranking: Ranking | None, looks: Looks) -> Drawn:
    """Demšar's diagram: an axis of ranks, the better half named on the left, and a bar over each clique."""
    if ranking is None or len(ranking.series) > 2 * MOST_SERIES:
        return
    ranks, count, cliques = ranking.ranks, len(ranking.series), ranking.ranks.cliques()
    first_name, half = 0.9 + 0.4 * len(cliques), (count + 1) // 2  # in lines of text, downwards from the axis
    longest = max(len(str(series)) for series in ranking.series)
    figure = Figure((4.6 + 0.14 * longest, 0.9 + 0.22 * (first_name + half)), layout="constrained")
    axes = figure.add_subplot(xlim=(1, count), ylim=(first_name + half - 0.5, 0), yticks=[])
    for turn, place in enumerate(np.argsort(ranks.means, kind="stable")):
        series, mean, left = ranking.series[place], ranks.means[place], turn < half
        height, edge = first_name + (turn if left else count - 1 - turn), 1 if left else count
        axes.plot([mean, mean, edge], [0, height, height], color=looks.colours[series.method], clip_on=False)
        text, side = (f"{series}  {mean:.2f}  ", "right") if left else (f"  {mean:.2f}  {series}", "left")
        axes.text(edge, height, text, ha=side, va="center")
    for level, clique in enumerate(cliques):
        ends = ranks.means[[clique[0], clique[-1]]]
        axes.plot(ends, [0.5 + 0.4 * level] * 2, color="black", lw=3, solid_capstyle="round", clip_on=False)
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.xaxis.set(ticks_position="top", label_position="top", major_locator=MaxNLocator(12, integer=True))
    tasks = ranking.accuracies.shape[1]
    axes.set_xlabel(f"mean rank over {tasks} tasks; the critical difference is {ranks.critical_difference:.2f}")
    caption = (
        f"Mean ranks, the best first. A bar joins methods that Friedman's and Nemenyi's tests do not part at {LEVEL}."
    )
    yield "ranks", caption, figure

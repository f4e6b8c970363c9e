"""The report's pictures of single runs. Each function yields `(name, caption, figure)`."""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxfd.frontends.options import ImageOptions
from jaxfd.groups import grouped
from jaxfd.io.pictures import legible
from jaxfd.runs.record import RunRecord, variant_text
from jaxfd.signal.images import IMAGES
from jaxfd.signal.spectra import standardised
from jaxfd.studies.looks import numbered_colour
from jaxfd.studies.summary import Row

Drawn = Iterator[tuple[str, str, Figure]]
type Samples = Callable[[RunRecord], dict[str, np.ndarray]]

MOST_PANELS = 12


def series_name(item: RunRecord | Row) -> str:
    return item.method + (f" ({variant_text(item.variant)})" if item.variant else "")


def with_panels(count: int, width: float, height: float) -> tuple[Figure, list[Any]]:
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    figure = Figure((max(width * columns, 6), height * rows + 0.6), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    columns = max(int(figure.get_figwidth() / (0.7 + 0.065 * max(map(len, labels)))), 1)
    figure.set_figheight(figure.get_figheight() + 0.2 * (len(labels) // columns))
    # A leading space keeps Matplotlib from hiding a name that starts with an underscore.
    figure.legend(handles, [f" {label}" for label in labels], loc="outside lower center", ncols=columns)


def _first_of_each_series(results: Sequence[RunRecord]) -> list[list[RunRecord]]:
    """The runs of each method and variant on the first task that it has."""
    by_series = grouped(results, series_name).values()
    return [[run for run in runs if run.task == runs[0].task] for runs in by_series][:MOST_PANELS]


def confusions(results: Sequence[RunRecord]) -> Drawn:
    if not results:
        return
    groups = _first_of_each_series(results)
    figure, panels = with_panels(len(groups), 3.9, 3.6)
    keys: dict[str, None] = {}
    for axes, runs in zip(panels, groups, strict=True):
        counts, (classes, key) = np.sum([np.array(run.confusion) for run in runs], axis=0), legible(runs[0].classes)
        keys[key] = None
        totals = counts.sum(1, keepdims=True).clip(1)
        shares = 100 * counts / totals
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
        for (true, predicted), share in np.ndenumerate(shares):
            if share >= 0.5 and len(classes) <= 16:
                ink = "white" if share > 55 else "black"
                axes.text(predicted, true, f"{share:.0f}", ha="center", va="center", color=ink, fontsize=7)
        axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right", fontsize=7)
        axes.set_yticks(range(len(classes)), classes, fontsize=7)
        axes.set(title=f"{runs[0].task}\n{series_name(runs[0])}", xlabel="predicted", ylabel="true")
    caption = "Confusion on each method's first task, over all seeds, in percent of the true class."
    yield "confusion", caption + "".join(keys), figure


def embeddings(results: Sequence[RunRecord], samples: Samples) -> Drawn:
    from sklearn.manifold import TSNE

    runs = [runs[0] for runs in _first_of_each_series(results) if runs[0].classes == results[0].classes]
    if not runs:
        return
    figure, panels = with_panels(len(runs), 3.4, 3.2)
    for axes, run in zip(panels, runs, strict=True):
        arrays = samples(run)
        features = np.concatenate([arrays["source_features"], arrays["target_features"]])
        points = np.zeros((len(features), 2))
        if features.std(0).any():  # t-SNE cannot lay out a single point
            perplexity = min(30, (len(features) - 1) / 3)
            points = TSNE(perplexity=perplexity, init="random", max_iter=500, random_state=0).fit_transform(features)
        source, target = np.split(points, [len(arrays["source_labels"])])
        colours = [
            [numbered_colour(c) if c >= 0 else "black" for c in arrays[f"{side}_labels"]]
            for side in ("source", "target")
        ]
        axes.scatter(*source.T, s=22, facecolors="none", edgecolors=colours[0], linewidths=0.6)
        axes.scatter(*target.T, s=12, color=colours[1], marker="x", linewidths=0.8)
        axes.set(title=f"{run.task}\n{series_name(run)}", xticks=[], yticks=[])
    shapes = {"source": "o", "target": "x"}
    markers = [Line2D([], [], color="black", marker=shapes[side], ls="", mfc="none") for side in shapes]
    classes, key = legible(runs[0].classes)
    swatches = [Line2D([], [], color=numbered_colour(place), linewidth=5) for place in range(len(classes))]
    legend(figure, [*swatches, *markers], [*classes, *shapes])
    yield "tsne", f"t-SNE of the features in each method's first run. Black crosses are unlabelled.{key}", figure


def gallery(results: Sequence[RunRecord], samples: Samples) -> Drawn:
    if not results:
        return
    arrays, (classes, key) = samples(results[0]), legible(results[0].classes)
    windows = standardised(jnp.asarray(arrays["windows"][:MOST_PANELS]))
    points = min(results[0].value("image_points") or ImageOptions.image_points, windows.shape[1])
    figure = Figure((1.3 * (len(IMAGES) + 1) + 0.3, 1.25 * len(windows) + 0.3), layout="constrained")
    grid = figure.subplots(len(windows), len(IMAGES) + 1, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for axes, window, label in zip(grid[:, 0], windows, arrays["window_labels"], strict=False):
        axes.plot(window, linewidth=0.4)
        axes.set_ylabel(textwrap.fill(classes[label], 14))
    for column, encode in zip(grid.T[1:], IMAGES.values(), strict=True):
        for axes, image in zip(column, encode(windows, points), strict=True):
            axes.imshow(image)
    for axes, title in zip(grid[0], ("raw", *IMAGES), strict=True):
        axes.set_title(title)
    yield "encodings", f"One source window of each class of {results[0].task}, in each encoding.{key}", figure

"""The README's figure: each method's mean accuracy in both papers' comparisons."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.reproduce.comparisons import COMPARISONS, RESULTS
from jaxfd.files import digest
from jaxfd.io.pictures import DPI, styled
from jaxfd.runs.scores import Estimate, percent
from jaxfd.studies.looks import COLOURS

PICTURE = RESULTS.parent.parent / "docs" / "accuracy.png"
NARROWEST = 95  # an axis from here to 100%, so that a tenth of a point never looks large
PANELS = {
    "noisy labels": "The first paper: six CWRU tasks, noise at 2 dB",
    "mkdcan rivals": "The second: twelve two-source tasks, 64 pixels",
}


def panel(name: str, results: Path = RESULTS) -> dict[str, Estimate]:
    """Lowest first. A method that lacks a task is left out, since its mean would be of easier or harder ones."""
    contenders = COMPARISONS[name].contenders(results)
    reference = contenders[COMPARISONS[name].reference]
    found = {label: one.accuracy_beside(reference) for label, one in contenders.items()}
    scored = {label: accuracy for label, accuracy in found.items() if accuracy and label != "upper_bound"}
    return dict(sorted(scored.items(), key=lambda pair: pair[1].mean))


def _draw(axes: Axes, accuracies: dict[str, Estimate]) -> None:
    for place, (method, accuracy) in enumerate(accuracies.items()):
        margin = 100 * (accuracy.margin or 0)
        axes.errorbar(100 * accuracy.mean, place, xerr=margin, fmt="o", color=COLOURS[method], mec="black", mew=0.5)
        axes.text(1.02, place, percent(accuracy), transform=axes.get_yaxis_transform(), va="center")
    names = [method if accuracy.seeds > 1 else f"{method}, 1 seed" for method, accuracy in accuracies.items()]
    axes.set_yticks(range(len(accuracies)), names)
    axes.set_ylim(-0.5, len(accuracies) - 0.5)
    lowest = min(axes.get_xlim()[0], NARROWEST)
    axes.set_xlim(lowest, 100 + (100 - lowest) / 30)
    axes.set_xlabel("target accuracy, %")
    axes.grid(color="0.92")


def stamp() -> str:
    """Of the numbers drawn. The picture carries it, since its pixels depend on Matplotlib's version."""
    return digest([{method: percent(value) for method, value in panel(name).items()} for name in PANELS])


def write() -> None:
    with styled():
        figure = Figure((9.2, 3.2), layout="constrained")
        for axes, (name, title) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
            _draw(axes, panel(name))
            axes.set_title(title)
        figure.savefig(PICTURE, dpi=DPI, metadata={"Comment": stamp(), "Software": None})

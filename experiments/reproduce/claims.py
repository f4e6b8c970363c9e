"""The papers' claims, each as a paired difference between stored runs."""

import math
from typing import NamedTuple

from experiments.reproduce.comparisons import COMPARISONS, PAPER, Contender
from experiments.reproduce.parts import CLASSICAL, MKDCAN_RIVALS
from jaxfd.io.tables import Table
from jaxfd.runs.scores import Estimate, percent


class Claim(NamedTuple):
    text: str
    comparison: str
    better: str
    worse: list[str]  # of which the least surely beaten is shown


def _range(upper: float) -> str:
    return f"noisy_da label_noise={upper:g}"


CLAIMS = [
    Claim(
        "noisy_da beats the compared methods",
        "noisy labels",
        "noisy_da",
        [*CLASSICAL, "dnn", "cnn", "cnn_noisy", "mkmmd"],
    ),
    Claim("noisy labels improve MK-MMD", "noisy labels", "noisy_da", ["mkmmd"]),
    Claim("MK-MMD beats source-only", "noisy labels", "mkmmd", ["cnn"]),
    Claim("noisy labels without adaptation mostly hurt", "noisy labels", "cnn", ["cnn_noisy"]),
    Claim("classical adaptation beats the SVM", "noisy labels", "jda", ["svm"]),
    Claim("a small range of label noise helps", "noise range", _range(0.25), [_range(0)]),
    Claim("too large a range hurts", "noise range", _range(0.25), [_range(0.4)]),
    Claim("noise beats our fixed smoothing", "noise range", _range(0.25), ["mkmmd label_smoothing=0.125"]),
    Claim("MKDCAN reaches 99.13%, here at 64 pixels", "mkdcan", "64 pixels", [PAPER]),
    Claim("and at the paper's 224", "mkdcan", "224 pixels", [PAPER]),
    Claim("MKDCAN beats the compared networks", "mkdcan rivals", "mkdcan", MKDCAN_RIVALS),
    Claim("and the classical method", "mkdcan rivals", "mkdcan", ["jda"]),
]


def verdict(difference: Estimate | None) -> str:
    if difference is None or difference.margin is None or abs(difference.mean) <= difference.margin:
        return "not shown"
    return "holds" if difference.mean > 0 else "the reverse holds"


def _mean(contender: Contender) -> float:
    accuracy = contender.accuracy()
    return accuracy.mean if accuracy else 0.0


def _tasks_ahead(better: Contender, others: list[Contender]) -> str:
    tasks = [task for task in better.tasks if all(task in other.tasks for other in others)]
    ahead = sum(all(_mean(better.on(task)) > _mean(other.on(task)) + 1e-9 for other in others) for task in tasks)
    return f"{ahead} of {len(tasks)}" if len(tasks) > 1 else ""


def hardest_rival(better: Contender, others: dict[str, Contender]) -> str:
    """The one against which the interval reaches lowest. A claim against several needs every one beaten."""

    def least_gain(label: str) -> float:
        gain = better.less(others[label])
        return -math.inf if gain is None else gain.mean - (gain.margin or 0)

    return min(others, key=least_gain)


def _row(claim: Claim) -> list[str]:
    contenders = COMPARISONS[claim.comparison].contenders()
    if not {claim.better, *claim.worse} <= contenders.keys():
        return [claim.text, "", "", "", "", "rows are missing"]
    better = contenders[claim.better]
    rival = hardest_rival(better, {label: contenders[label] for label in claim.worse})
    difference = better.less(contenders[rival])
    ahead = _tasks_ahead(better, [contenders[label] for label in claim.worse])
    return [claim.text, claim.better, rival, percent(difference, "+"), ahead, verdict(difference)]


def table() -> Table:
    header = ["claim", "this", "less that", "is", "tasks ahead", "verdict"]
    return Table("On CWRU", header, [_row(claim) for claim in CLAIMS], [])

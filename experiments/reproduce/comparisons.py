"""Which stored rows are compared with which, and their scores."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import NamedTuple

from experiments.reproduce.rows import Rows
from jaxfd.groups import grouped
from jaxfd.runs.record import OK
from jaxfd.runs.scores import Estimate, estimate, seed_means
from jaxfd.studies import published

RESULTS = Path(__file__).parent.parent / "results"
PAPER = "the paper's mkdcan"
METHOD, VARIANT = "{method}", "{method} {variant}"

type Row = Mapping[str, str]


class Contender(NamedTuple):
    scores: dict[tuple[str, Hashable], float | None]  # by task and seed; None if that run diverged
    origin: str = ""  # the device and JAX's version; none for published figures, which are the same for every seed

    @property
    def tasks(self) -> list[str]:
        return sorted({task for task, _ in self.scores})

    def on(self, *tasks: str) -> Contender:
        return self._replace(scores={key: score for key, score in self.scores.items() if key[0] in tasks})

    def accuracy(self) -> Estimate | None:
        means = list(seed_means(self.scores).values())
        return estimate(means if self.origin else means[:1])

    def accuracy_beside(self, other: Contender) -> Estimate | None:
        """On the other's tasks. None if one is missing, since a mean over easier or harder tasks would mislead."""
        return self.on(*other.tasks).accuracy() if set(self.tasks) >= set(other.tasks) else None

    def less(self, other: Contender) -> Estimate | None:
        """Paired by seed, on the tasks that both have. If they share none, each is averaged over its own."""
        tasks = set(self.tasks) & set(other.tasks) or {*self.tasks, *other.tasks}
        mine, theirs = seed_means(self.on(*tasks).scores), seed_means(other.on(*tasks).scores)
        return estimate([mine[seed] - theirs[seed] for seed in mine if seed in theirs])


class Comparison(NamedTuple):
    title: str
    labels: dict[str, str]  # for each part, a format that names a row's contender from its cells
    reference: str  # the contender that the others are paired with
    method: str | None = None  # if the parts' other methods are left out
    by_task: bool = True  # or the means alone are shown
    with_paper: bool = False

    def contenders(self, results: Path = RESULTS) -> dict[str, Contender]:
        by_label = grouped(self._rows(results), lambda row: row["label"])
        found = {label: _contender(rows) for label, rows in by_label.items()}
        if self.with_paper and self.reference in found:
            place = published.METHODS.index("mkdcan")
            keys = found[self.reference].scores
            found[PAPER] = Contender({key: published.MULTI_SOURCE[key[0]][place] / 100 for key in keys})
        return found

    def _rows(self, results: Path) -> list[Row]:
        return [
            row | {"label": label.format(**row).strip()}
            for part, label in self.labels.items()
            for row in sorted(Rows(results / part).by_key.values(), key=_natural_order)
            if self.method in (None, row["method"])
        ]


def _natural_order(row: Row) -> tuple[str, str, float]:
    """A varied number goes by its value."""
    name, _, value = row["variant"].rpartition("=")
    try:
        return row["method"], name, float(value)
    except ValueError:
        return row["method"], row["variant"], 0


def _contender(rows: list[Row]) -> Contender:
    """From the kind of device that has the most rows."""
    rows = max(grouped(rows, lambda row: row["device"]).values(), key=len)
    versions = ", ".join(sorted({row["jax"] for row in rows}))
    return Contender(
        {(row["task"], row["seed"]): float(row["accuracy"]) if row["status"] == OK else None for row in rows},
        f"{rows[0]['device']}, jax {versions}",
    )


COMPARISONS = {
    "noisy labels": Comparison(
        "At 2 dB", dict.fromkeys(["classical", "noisy_rivals", "noisy_da", "order_da"], METHOD), "noisy_da"
    ),
    "without noise": Comparison("With no added noise", {"classical_without_noise": METHOD}, "svm"),
    "noise range": Comparison("cwru_3_0 at -2 dB", {"noise_range": VARIANT}, "noisy_da label_noise=0.25"),
    "mkdcan": Comparison(
        "MKDCAN",
        {
            "mkdcan": "64 pixels",
            "mkdcan_224": "224 pixels",
            "mkdcan_256_points": "256 points",
            "mkdcan_pretrained": "pretrained",
        },
        "64 pixels",
        with_paper=True,
    ),
    "mkdcan rivals": Comparison(
        "At 64 pixels", dict.fromkeys(["mkdcan_jda", "mkdcan_rivals", "mkdcan"], METHOD), "mkdcan"
    ),
    "precision": Comparison(
        "noisy_da by precision",
        {"noisy_da": "float32", "noisy_da_bfloat16": "bfloat16"},
        "float32",
        "noisy_da",
        by_task=False,
    ),
}

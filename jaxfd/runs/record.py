"""What is known about one run, as `run.json` and as a row of results.csv."""

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

from jaxfd.datasets.catalogue import DATASETS
from jaxfd.datasets.options import SplitOptions
from jaxfd.io.tables import csv_text
from jaxfd.options import built
from jaxfd.runs.label_free import MEANINGS
from jaxfd.runs.migrations import migrated_record
from jaxfd.runs.settings import DEFAULTS, FIELDS, checked

type Variant = tuple[tuple[str, Any], ...]

OK, UNFINISHED = "ok", "unfinished"
COLUMNS = ("task", "method", "seed", "status", "accuracy", "macro_f1", "steps", "train_seconds", "compile_seconds")


@dataclasses.dataclass(frozen=True)
class RunRecord:
    """It is written when the run starts, and again when it ends."""

    paper: str
    dataset: str
    task: str
    sources: list[str]
    method: str
    seed: int
    settings: dict[str, Any]  # of the run's own parts
    varied: list[str]  # the settings that `vary` chose for this run
    classes: list[str]
    sample_rate: float
    origin: str
    hashes: dict[str, str]  # of the data, and of any weights or code from outside jaxfd
    notes: list[str]
    versions: dict[str, str]
    status: str = UNFINISHED
    accuracy: float | None = None
    macro_f1: float | None = None
    confusion: list[list[int]] | None = None
    steps: int = 0
    train_seconds: float = 0.0
    compile_seconds: float = 0.0
    curve: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # step, accuracy and the loss's terms
    speeds: list[float] = dataclasses.field(default_factory=list)  # rpm of the recordings, the target's first
    orders: list[float] = dataclasses.field(default_factory=list)  # of the target's bearing, if they are known
    asked: dict[str, Any] = dataclasses.field(default_factory=dict)  # the settings as the user gave them
    fitted: dict[str, Any] = dataclasses.field(default_factory=dict)  # those that the recordings decided
    label_free: dict[str, float] = dataclasses.field(default_factory=dict)  # the scores that need no target label

    @property
    def resolved(self) -> dict[str, Any]:
        """The settings that the run used."""
        return self.settings | self.fitted

    def value(self, name: str) -> Any:
        """Of a setting or of one of the method's options; None if the run has no such thing."""
        return self.resolved.get(name, None if name in FIELDS else self.settings.get(f"{self.method}.{name}"))

    def differs_from(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """This run's values of those `settings` that it had otherwise. One that it predates had its default."""
        then = DEFAULTS | self.settings
        compared = {name: now for name, now in settings.items() if name not in self.fitted}
        return {name: then.get(name) for name, now in compared.items() if then.get(name) != now}

    @property
    def split_options(self) -> SplitOptions:
        return built(SplitOptions, self.settings)

    @property
    def simulated(self) -> bool:
        return self.dataset in DATASETS and DATASETS[self.dataset].simulated

    @property
    def variant(self) -> Variant:
        """The varied settings. A fold is not one: like a seed, it repeats an experiment."""
        return tuple((name, self.settings.get(name, self.value(name))) for name in self.varied if name != "fold")

    @property
    def fold(self) -> int:
        return self.settings.get("fold", 0)

    @property
    def key(self) -> tuple[Any, ...]:
        return self.task, self.method, self.variant, self.seed, self.fold

    def to_json(self) -> str:
        fields = dataclasses.asdict(self)
        for group in ("settings", "asked"):  # JSON has no infinity
            fields[group] = {name: str(value) if _infinite(value) else value for name, value in fields[group].items()}
        return json.dumps(fields, indent=1, ensure_ascii=False, allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = migrated_record(json.loads(text))
        for group in ("settings", "asked"):
            fields[group] = {name: _read_back(name, value) for name, value in fields[group].items()}
        return cls(**fields)


def _infinite(value: Any) -> bool:
    return isinstance(value, float) and math.isinf(value)


def _read_back(name: str, value: Any) -> Any:
    if name in FIELDS:
        return checked(name, value)
    return float(value) if value in ("inf", "-inf") else value


def variant_text(variant: Variant) -> str:
    return ", ".join(f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}" for name, value in variant)


def results_rows(records: Sequence[RunRecord]) -> tuple[list[str], list[list[Any]]]:
    """A header, and a row for each run."""
    varied = list(dict.fromkeys(name for record in records for name in record.varied if name not in COLUMNS))
    rows = [
        [*(getattr(run, name) for name in COLUMNS), *map(run.value, varied), *map(run.label_free.get, MEANINGS)]
        for run in records
    ]
    return [*COLUMNS, *(f"option {name}" if name in MEANINGS else name for name in varied), *MEANINGS], rows


def results_csv(records: Sequence[RunRecord]) -> str:
    return csv_text(*results_rows(records))

"""What is known about one run, and results.csv."""

import csv
import dataclasses
import io
import json
import math
from collections.abc import Iterable, Sequence
from typing import Any, Self

from jaxfd.settings import Settings, checked

OK, UNFINISHED = "ok", "unfinished"
COLUMNS = ("task", "method", "seed", "status", "accuracy", "macro_f1", "steps", "train_seconds", "compile_seconds")


@dataclasses.dataclass(frozen=True)
class Result:
    """A run's `run.json`. It is written when the run starts, and again when it ends."""

    paper: str
    dataset: str
    task: str
    sources: list[str]
    method: str
    seed: int
    settings: Settings
    varied: list[str]  # the settings that `--vary` chose for this run
    classes: list[str]
    sample_rate: float
    origin: str
    hashes: dict[str, str]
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

    @property
    def variant(self) -> tuple[tuple[str, Any], ...]:
        """The varied settings. A fold is not one: like a seed, it repeats an experiment."""
        return tuple((name, getattr(self.settings, name)) for name in self.varied if name != "fold")

    @property
    def fold(self) -> int:
        return self.settings.fold

    @property
    def key(self) -> tuple[Any, ...]:
        return self.task, self.method, self.variant, self.seed, self.fold

    def to_json(self) -> str:
        fields = dataclasses.asdict(self)
        # JSON has no infinity, but settings are read from text as readily as from numbers.
        fields["settings"] = {name: "inf" if value == math.inf else value for name, value in fields["settings"].items()}
        return json.dumps(fields, indent=1, ensure_ascii=False, allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        settings = Settings(**{name: checked(name, value) for name, value in fields["settings"].items()})
        return cls(**fields | {"settings": settings})


def _as_text(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_as_text(cell) for cell in row] for row in (header, *rows))
    return text.getvalue()


def results_csv(results: Sequence[Result]) -> str:
    varied = list(dict.fromkeys(name for result in results for name in result.varied if name not in COLUMNS))
    rows = (
        [*(getattr(result, name) for name in COLUMNS), *(getattr(result.settings, name) for name in varied)]
        for result in results
    )
    return csv_text([*COLUMNS, *varied], rows)

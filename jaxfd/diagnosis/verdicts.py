"""A verdict on one recording, and verdicts as a table, CSV and JSON."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any, Self

from jaxfd.io.tables import Table, csv_text
from jaxfd.runs.record import OK

UNSURE, NOT_READ = "unsure", "error"


@dataclasses.dataclass(frozen=True)
class Verdict:
    """What a model makes of one recording. Rely on `prediction` only if `status` is "ok"."""

    path: str
    prediction: str  # the likeliest class, even when unsure
    confidence: float | None  # its mean probability over the windows and seeds
    status: str  # "ok", "unsure: <reason>", or "error: <reason>"
    window_agreement: float | None = None  # the share of windows whose likeliest class it is
    seed_agreement: float | None = None  # the share of seeds whose verdict it is
    windows: int = 0
    probabilities: dict[str, float] = dataclasses.field(default_factory=dict)
    rpm: float | None = None  # the speed it was judged at, if the model uses one
    when: str = ""  # where in the recording the fault or the doubt shows, if not throughout

    def doubted(self, reason: str) -> Self:
        """The same, but unsure for this reason if there is one."""
        return dataclasses.replace(self, status=f"{UNSURE}: {reason}") if reason else self

    @classmethod
    def not_read(cls, path: str, reason: object) -> Self:
        return cls(path, "", None, f"{NOT_READ}: {reason}")


def verdict_table(verdicts: Sequence[Verdict]) -> Table:
    def row(verdict: Verdict) -> list[str]:
        kind, _, reason = verdict.status.partition(": ")
        shares = verdict.confidence, verdict.window_agreement, verdict.seed_agreement
        if kind == OK:
            return [verdict.path, verdict.prediction, *(f"{share:.0%}" for share in shares), verdict.when, ""]
        return [verdict.path, kind, "", "", "", verdict.when, reason]

    header = ["file", "verdict", "confidence", "windows agree", "seeds agree", "when", "reason"]
    return Table("Verdicts", header, [row(verdict) for verdict in verdicts], []).without_empty_columns()


def without_unsure_claim(result: Any) -> Any:
    """A sheet is skimmed by its second column, so an unsure row has no class there."""
    unsure = result.status.startswith(UNSURE)
    return dataclasses.replace(result, prediction=UNSURE, confidence=None) if unsure else result


def verdicts_csv(verdicts: Sequence[Verdict]) -> str:
    columns = [field.name for field in dataclasses.fields(Verdict) if field.name != "probabilities"]
    shown = map(without_unsure_claim, verdicts)
    return csv_text(columns, ([getattr(verdict, name) for name in columns] for verdict in shown))


def records_json(records: Sequence[Any]) -> str:
    return json.dumps([dataclasses.asdict(record) for record in records], indent=1, ensure_ascii=False) + "\n"

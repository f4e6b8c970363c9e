"""The diagnosis of one recording, and diagnoses as a table, CSV and JSON."""

import dataclasses
from collections.abc import Sequence

from jaxfd.diagnosis.judgement import NONE
from jaxfd.diagnosis.verdicts import NOT_READ, UNSURE, without_unsure_claim
from jaxfd.io.tables import Table, csv_text
from jaxfd.runs.record import OK

NO_LINE = "no fault line found"
NOT_HEALTHY = (
    f"'{NO_LINE}' is not 'healthy': some faults show no line. A baseline of healthy recordings finds most of those."
)


@dataclasses.dataclass(frozen=True)
class Diagnosis:
    """What `diagnose` found in a recording. With several channels it is the worst one's, and `channels` has all."""

    path: str
    prediction: str  # "outer", "inner", "ball", "cage", several joined by "+", or "none" if no fault line was found
    confidence: float | None  # how far it is from the threshold: 0.5 there, and no probability
    status: str  # "ok", "unsure: <reason>", or "error: <reason>"
    alarm: bool = False  # whether it names a fault, or has changed from its baseline
    rpm: float | None = None  # as the signal shows it
    depth: float | None = None  # of the deepest fault line, as a share of the envelope
    level: float | None = None  # the RMS, in the recording's units
    kurtosis: float | None = None
    when: str = ""  # where in the recording the fault shows, if not throughout
    bearing: str = ""
    time: str = ""
    change: str = ""  # from its baseline
    since: str = ""  # the time from which its bearing has been in alarm
    trend: str = ""  # "new", "growing", "steady", "easing" or "comes and goes"
    nearest: str = ""  # of several sensors that show this fault, the one that shows it most
    channels: tuple[Diagnosis, ...] = ()

    @property
    def faults(self) -> tuple[str, ...]:
        """Those that `prediction` names."""
        return () if self.prediction in (NONE, "") else tuple(self.prediction.split("+"))

    @property
    def outcome(self) -> str:
        """In a few words that cannot be taken for more than is known."""
        kind = self.status.partition(":")[0]
        if kind == OK:
            return self.prediction if self.faults else NO_LINE
        return "changed" if kind == UNSURE and self.alarm and not self.faults else kind


def each_channel(diagnoses: Sequence[Diagnosis]) -> list[Diagnosis]:
    return [channel for diagnosis in diagnoses for channel in diagnosis.channels or [diagnosis]]


def diagnosis_table(diagnoses: Sequence[Diagnosis]) -> Table:
    def row(one: Diagnosis) -> list[str]:
        if one.status.startswith(NOT_READ):
            return [one.path, one.outcome, *[""] * 7, one.status.partition(": ")[2]]
        named = one.faults and one.status == OK
        history = f"{one.trend} since {one.since}" if one.since else ""
        figures = [f"{one.confidence:.0%}" if named else "", f"{one.depth:.2f}" if one.faults else "", f"{one.rpm:.0f}"]
        reason = one.status.partition(": ")[2] or one.change
        return [one.path, one.outcome, *figures, one.when, one.time, history, one.nearest, reason]

    header = ["file", "verdict", "confidence", "depth", "rpm", "when", "time", "trend", "nearest sensor", "reason"]
    rows = [row(one) for one in each_channel(diagnoses)]
    notes = [NOT_HEALTHY] if any(cells[1] == NO_LINE for cells in rows) else []
    return Table("Diagnoses", header, rows, notes).without_empty_columns()


def diagnoses_csv(diagnoses: Sequence[Diagnosis]) -> str:
    columns = [field.name for field in dataclasses.fields(Diagnosis)]

    def row(one: Diagnosis) -> list[object]:
        channels = "; ".join(f"{channel.path}: {channel.outcome}" for channel in one.channels)
        cells = vars(without_unsure_claim(one)) | {"alarm": "yes" if one.alarm else "", "channels": channels}
        return [cells[name] for name in columns]

    return csv_text(columns, map(row, diagnoses))

"""The engineer's report: a summary, the bearings worst first, and each one's spectrum and trend."""

import dataclasses
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from jaxfd.diagnosis.figures import standing_figure
from jaxfd.diagnosis.standings import CHANGED, CLEAR, ERROR, FAULT, NAMED, NEIGHBOUR, STATES, UNSURE, Standing
from jaxfd.files import write_atomically
from jaxfd.io import stored
from jaxfd.io.page import Picture, write_page
from jaxfd.io.pictures import legible, picture, styled
from jaxfd.io.tables import Table
from jaxfd.runs.marker import REPORT

COUNTED = {
    FAULT: "with a fault",
    CHANGED: "changed from the baseline",
    NEIGHBOUR: "hearing a neighbour's fault",
    NAMED: "given a class",
    UNSURE: "unsure",
    ERROR: "not read",
    CLEAR: "with nothing found",
}
ACTIONS = {
    FAULT: "Plan an inspection",
    CHANGED: "Inspect, or record again",
    NEIGHBOUR: "Record again after the repair",
    NAMED: "Inspect, unless this class is a healthy one",
    UNSURE: "Follow up",
    ERROR: "Mend the file",
    CLEAR: "",
}


@dataclasses.dataclass(frozen=True)
class Report:
    standings: list[Standing]
    notes: list[str]  # how the verdicts were reached, and what they cannot say

    def save(self, folder: Path) -> None:
        write_atomically(folder / REPORT, json.dumps(dataclasses.asdict(self), ensure_ascii=False))

    @classmethod
    def load(cls, folder: Path) -> Report:
        with stored.damaged(folder / REPORT, "run the same command again"):
            fields = json.loads((folder / REPORT).read_bytes())
            return cls([Standing(**one) for one in fields["standings"]], fields["notes"])

    def ranking(self) -> Table:
        rows = [
            [str(rank), one.name, one.verdict, one.since, one.course, ACTIONS[one.state], one.detail]
            for rank, one in enumerate(self.standings, start=1)
        ]
        header = ["", "bearing", "finding", "since", "trend", "next step", "detail"]
        return Table("Bearings, worst first", header, rows, []).without_empty_columns()

    def summary(self) -> str:
        if not self.standings:
            return "No recording was judged."
        counts, worst = Counter(one.state for one in self.standings), self.standings[0]
        tally = ", ".join(f"{counts[state]} {COUNTED[state]}" for state in STATES if counts[state])
        text = f"Of {len(self.standings)} checked: {tally}."
        if worst.state in (FAULT, CHANGED):
            history = f", since {worst.since} ({worst.course})" if worst.since else ""
            text += f" The worst is {worst.name}: {worst.verdict}{history}."
        return text

    def write(self, folder: Path, more: Sequence[Table] = ()) -> None:
        blocks: list[Table | Picture | str] = [self.ranking()] if self.standings else []
        with styled():
            for rank, one in enumerate(self.standings, start=1):
                if one.spectrum:
                    blocks += [f"{rank}. {one.name}: {one.verdict}", picture(standing_figure(one), _caption(one))]
        blocks += [*more, Table("How to read this", [], [], self.notes)]
        write_page(folder / "report.html", "Bearing condition report", self.summary(), blocks)


def _caption(one: Standing) -> str:
    text = f"The envelope spectrum of {one.recording}{f', recorded {one.time}' if one.time else ''}."
    if one.marks:
        text += f" At {one.rpm:.0f} rpm, a damaged part puts peaks on the three bars of its colour."
        text += legible(list(one.marks))[1]
    return text + (" Below, every recording of this bearing; red ones are in alarm." if one.history else "")

"""Run what a part still lacks, until a deadline."""

import time
from pathlib import Path

from experiments.reproduce.rows import Rows
from jaxfd.cli.progress import Progress
from jaxfd.datasets.dataset import DataLocation
from jaxfd.runs.folder import RunFolder
from jaxfd.runs.record import RunRecord
from jaxfd.studies.plan import Study
from jaxfd.studies.study import execute, planned


class OutOfTime(Exception):
    """The deadline has passed. The runs under way have their checkpoints."""


class _Sitting(Progress):
    def __init__(self, rows: Rows, deadline: float) -> None:
        super().__init__()
        self.rows, self.deadline = rows, deadline

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime

    def advanced(self, run: RunRecord, step: int) -> None:
        super().advanced(run, step)
        if step < run.settings["steps"]:  # one that has ended is worth its scoring
            self.check_time()

    def finished(self, run: RunRecord) -> None:
        self.rows.add(run)
        super().finished(run)


def run_part(study: Study, location: DataLocation, out: Path, results: Path, deadline: float) -> None:
    """The rows alone say what is done, so a part can go on where its run folder is gone."""
    rows = Rows(results)
    with _Sitting(rows, deadline) as sitting:
        sitting.check_time()
        lacking = [run for run in planned(study, location, sitting.note) if not rows.holds(run.record)]
        if lacking:
            lacking.sort(key=lambda run: run.record.seed)  # every task has one seed before any has two
            for record in execute(study, lacking, RunFolder(out), None, sitting):
                rows.add(record)

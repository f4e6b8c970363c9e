"""Run what the parts still lack, until a deadline."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from experiments.reproduce.rows import Rows
from jaxfd.cli.progress import Progress
from jaxfd.datasets.dataset import DataLocation
from jaxfd.runs.folder import RunFolder
from jaxfd.runs.record import RunRecord
from jaxfd.runs.run import Run
from jaxfd.runs.schedule import Group, by_program, compile_ahead
from jaxfd.studies.plan import Study
from jaxfd.studies.study import execute, planned
from jaxfd.training.sweep import programs_at_once


class OutOfTime(Exception):
    """The deadline has passed. The runs under way have their checkpoints."""


class _Job(NamedTuple):
    """One study of a part, with the runs that have no row yet."""

    study: Study
    runs: list[Run]
    groups: list[Group]


def _groups(batch: Mapping[str, Sequence[_Job]]) -> list[Group]:
    return [group for jobs in batch.values() for job in jobs for group in job.groups]


class Sitting(Progress):
    """The rows alone say what is done, so a part can go on where its run folder is gone."""

    def __init__(self, location: DataLocation, out: Path, results: Path, deadline: float) -> None:
        super().__init__()
        self.location, self.out, self.results, self.deadline = location, out, results, deadline
        self.noted = set[str]()

    def run(self, parts: Mapping[str, Sequence[Study]]) -> Iterator[str]:
        """Yield each part's name once it is complete."""
        for batch in self._batches(parts):
            self.check_time()
            compile_ahead(_groups(batch), None)
            for part, jobs in batch.items():
                self.rows = Rows(self.results / part)
                for job in jobs:
                    self._train(part, job)
                yield part

    def _batches(self, parts: Mapping[str, Sequence[Study]]) -> Iterator[dict[str, list[_Job]]]:
        """As many parts at a time as have their programs compiled side by side."""
        batch = {}
        for part, studies in parts.items():
            batch[part] = [self._lacking(Rows(self.results / part), study) for study in studies]
            if len(_groups(batch)) >= programs_at_once():
                yield batch
                batch = {}
        if batch:
            yield batch

    def _lacking(self, rows: Rows, study: Study) -> _Job:
        runs = [run for run in planned(study, self.location, self.note) if not rows.holds(run.record)]
        runs.sort(key=lambda run: run.record.seed)  # every task has one seed before any has two
        return _Job(study, runs, by_program(runs))

    def _train(self, part: str, job: _Job) -> None:
        if not job.runs:
            return
        self.check_time()
        for record in execute(job.study, job.runs, RunFolder(self.out / part), None, self):
            if not self.rows.holds(record):  # the folder had it already
                self.rows.add(record)

    def note(self, text: str) -> None:
        """Once, though every part reads the same recordings."""
        if text not in self.noted:
            self.noted.add(text)
            super().note(text)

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
        if not run.steps:  # a classical method has none to stop between
            self.check_time()

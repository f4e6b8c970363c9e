"""Training's progress, on stderr."""

from collections.abc import Sequence
from typing import Self

import rich.box
import rich.progress
import rich.table

from jaxfd.backend import on_cpu, usable_cores
from jaxfd.cli.console import console
from jaxfd.cli.flags import with_flags
from jaxfd.runs.observer import Observer
from jaxfd.runs.record import OK, RunRecord, variant_text
from jaxfd.studies.progress import Tally, work_of

LONG_RUN_SECONDS, CORES_THAT_A_RUN_FILLS = 600, 8
CORE_SECONDS_PER_PIXEL = 1e-6  # of one image through ResNet-18 and back, on a recent x86 core


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{seconds / 60:.0f} minutes"


class Progress(Observer):
    """A bar with the time left, and a line for each finished run."""

    def __init__(self) -> None:
        columns = rich.progress.BarColumn(), rich.progress.TaskProgressColumn(), rich.progress.TimeRemainingColumn()
        self.bar = rich.progress.Progress(
            "{task.description}",
            *columns,
            "left",
            console=console(stderr=True),
            transient=True,
            speed_estimate_period=600,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.bar.stop()

    def note(self, text: str) -> None:
        self.bar.console.print(f"note: {with_flags(text)}")

    def planned(self, runs: Sequence[RunRecord]) -> None:
        self.tally = Tally(runs)
        self._warn_if_long(runs)
        for task in self.bar.task_ids:
            self.bar.remove_task(task)
        self.task = self.bar.add_task("training", total=self.tally.total)
        if self.bar.console.is_terminal:
            self.bar.start()

    def advanced(self, run: RunRecord, step: int) -> None:
        self.bar.advance(self.task, self.tally.advanced(run, step))

    def finished(self, run: RunRecord) -> None:
        self.bar.advance(self.task, self.tally.finished(run))
        outcome = f"{100 * run.accuracy:.2f}%" if run.status == OK and run.accuracy is not None else run.status
        words = [run.task, run.method, variant_text(run.variant), f"seed {run.seed}:", outcome]
        left = self.bar.tasks[0].time_remaining
        ending = f" (about {_duration(left)} left)" if left and left > 90 and not self.bar.console.is_terminal else ""
        self.bar.console.print(f"[{self.tally.ended}/{self.tally.runs}] {' '.join(filter(None, words))}{ending}")

    def _warn_if_long(self, runs: Sequence[RunRecord]) -> None:
        large = [run for run in runs if run.value("network") == "resnet18" and run.value("image_size") > 64]
        if not large or not on_cpu():
            return
        work = sum(work_of(run) * run.value("image_size") ** 2 for run in large)
        seconds = work * CORE_SECONDS_PER_PIXEL / min(usable_cores(), CORES_THAT_A_RUN_FILLS * len(large))
        if seconds > LONG_RUN_SECONDS:
            speedup = (large[0].value("image_size") / 64) ** 2
            self.note(
                f"on this CPU, expect roughly {_duration(seconds)}. "
                f"--image-size 64 shrinks the image, not the signal, and is up to {speedup:.0f} times as fast"
            )

"""Run a study into a folder, doing only what the folder does not hold yet."""

from collections.abc import Sequence
from pathlib import Path

from jaxfd.data.recording import Access
from jaxfd.data.store import Store
from jaxfd.data.tasks import parse_tasks
from jaxfd.errors import InputError
from jaxfd.evaluation.results import UNFINISHED, Result
from jaxfd.training import checkpoints
from jaxfd.workflows.cohort import checkpoint_folder
from jaxfd.workflows.folder import RunFolder, in_order
from jaxfd.workflows.observer import Observer
from jaxfd.workflows.plan import Run, Study, conflict, plan
from jaxfd.workflows.schedule import by_program, train_group


def run_study(
    study: Study,
    out: Path | str,
    access: Access | None = None,
    width: int | None = None,
    observer: Observer | None = None,
) -> list[Result]:
    """Train and score every run of `study`, `width` at a time, and return their results."""
    access, observer = access or Access(), observer or Observer()
    tasks = parse_tasks(study.tasks)
    store = Store(access, observer.note)
    runs = plan(study, tasks, lambda task, settings: store.corpus(task, settings.fifth_bearing))
    return execute(study, runs, RunFolder(out), width, observer)


def execute(study: Study, runs: Sequence[Run], folder: RunFolder, width: int | None, observer: Observer) -> list[Result]:
    if width is not None and width < 1:
        raise InputError(f"--width must be 1 or more, not {width}")
    groups = by_program(runs)
    with folder.claimed():
        held = {folder.place(result): result for result in folder.results()}
        for earlier in held.values():
            if reason := conflict(study, runs, earlier):
                raise InputError(f"--out {folder.path} holds {reason}. Nothing was changed: choose another --out")

        def is_done(run: Run) -> bool:
            return held.get(folder.place(run.record), run.record).status != UNFINISHED

        observer.planned([run.record for run in runs if not is_done(run)])
        for group in groups:
            for result in train_group(group, is_done, width, folder, observer):
                folder.record(result)
                held[folder.place(result)] = result
                folder.write_table(list(held.values()))
                checkpoints.discard(checkpoint_folder(folder, result))
                observer.finished(result)
        folder.write_table(list(held.values()))  # in case a kill came between the last record and its table
    return in_order([held[folder.place(run.record)] for run in runs])

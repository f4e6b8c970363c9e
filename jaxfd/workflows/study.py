"""Run a study into a folder, doing only what the folder does not hold yet."""

import functools
from collections.abc import Sequence
from pathlib import Path

from jaxfd.data.recording import Access
from jaxfd.data.store import Store, own_corpus
from jaxfd.data.tasks import MANIFEST, parse_route, parse_tasks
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
    runs = (_plan_own if access.manifest else _plan_built_in)(study, Store(access, observer.note))
    return execute(study, runs, RunFolder(out), width, observer)


def _plan_built_in(study: Study, store: Store) -> list[Run]:
    corpus = functools.cache(store.corpus)
    return plan(study, parse_tasks(study.tasks), lambda task, settings: corpus(task, settings.fifth_bearing))


def _plan_own(study: Study, store: Store) -> list[Run]:
    recordings, provenance, _ = store.own(window=1)  # cutting the windows checks their length
    domains = sorted({recording.domain for recording in recordings})
    tasks = [parse_route(name, MANIFEST, name, domains, "the manifest") for name in study.tasks]
    corpora = {task: own_corpus(recordings, task, provenance) for task in tasks}
    return plan(study, tasks, lambda task, _: corpora[task])


def execute(
    study: Study, runs: Sequence[Run], folder: RunFolder, width: int | None, observer: Observer, exclusive: bool = False
) -> list[Result]:
    """With `exclusive`, the folder may hold no other task or method: a fit's folder is one model."""
    if width is not None and width < 1:
        raise InputError(f"--width must be 1 or more, not {width}")
    groups = by_program(runs)
    hashes = {(run.task.dataset, part): value for run in runs for part, value in run.record.hashes.items()}
    with folder.claimed():
        held = {folder.place(result): result for result in folder.results()}
        for earlier in held.values():
            foreign = exclusive and (earlier.task, earlier.method) != (runs[0].record.task, runs[0].record.method)
            if reason := f"{earlier.method} on {earlier.task}" if foreign else conflict(study, hashes, earlier):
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

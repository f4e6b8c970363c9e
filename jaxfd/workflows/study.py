"""Run a study into a folder, doing only what the folder does not hold yet."""

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from jaxfd.data.recording import Access, Note
from jaxfd.data.store import Store, own_corpus
from jaxfd.data.tasks import MANIFEST, parse_route, parse_tasks
from jaxfd.errors import InputError
from jaxfd.evaluation.results import UNFINISHED, Result
from jaxfd.workflows.cluster import Cluster
from jaxfd.workflows.folder import RunFolder, in_order
from jaxfd.workflows.observer import Observer
from jaxfd.workflows.plan import Run, Study, conflict, plan
from jaxfd.workflows.schedule import by_program, train_runs

TABLE_SECONDS = 2.0  # results.csv is rewritten no more often, or a long study would do little else


def run_study(
    study: Study,
    out: Path | str,
    access: Access | None = None,
    width: int | None = None,
    observer: Observer | None = None,
    cluster: Cluster | None = None,
) -> list[Result]:
    """Train and score every run of `study`, `width` at a time, here or on a `cluster`, and return their results."""
    access, observer, folder = access or Access(), observer or Observer(), RunFolder(out)
    runs = _planned(study, access, observer.note)
    elsewhere = functools.partial(cluster.train, replan=functools.partial(_planned, study, access)) if cluster else None
    return execute(study, runs, folder, width, observer, elsewhere=elsewhere)


def _planned(study: Study, access: Access, note: Note = lambda text: None) -> list[Run]:
    return (_plan_own if access.manifest else _plan_built_in)(study, Store(access, note))


def _plan_built_in(study: Study, store: Store) -> list[Run]:
    corpus = functools.cache(store.corpus)
    return plan(study, parse_tasks(study.tasks), lambda task, settings: corpus(task, settings.fifth_bearing))


def _plan_own(study: Study, store: Store) -> list[Run]:
    recordings, provenance, _ = store.own()  # cutting the windows checks their length
    domains = sorted({recording.domain for recording in recordings})
    tasks = [parse_route(name, MANIFEST, name, domains, "the manifest") for name in study.tasks]
    corpora = {task: own_corpus(recordings, task, provenance) for task in tasks}
    return plan(study, tasks, lambda task, _: corpora[task])


def execute(
    study: Study,
    runs: Sequence[Run],
    folder: RunFolder,
    width: int | None,
    observer: Observer,
    exclusive: bool = False,
    elsewhere: Callable[..., Iterator[Result]] | None = None,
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

        pending = [run for run in runs if held.get(folder.place(run.record), run.record).status == UNFINISHED]
        observer.planned([run.record for run in pending])
        if elsewhere and pending:
            results = elsewhere(pending, width=width, folder=folder, observer=observer)
        else:
            results = train_runs(groups, width, folder, observer)
        written = time.monotonic()
        try:
            for result in results:
                held[folder.place(result)] = result
                if time.monotonic() - written > TABLE_SECONDS:
                    folder.write_table(list(held.values()))
                    written = time.monotonic()
                observer.finished(result)
        finally:
            folder.write_table(list(held.values()))
    return in_order([held[folder.place(run.record)] for run in runs])

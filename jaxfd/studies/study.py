"""Run a study into a folder, doing only what the folder does not hold yet."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from jaxfd.datasets.dataset import DataLocation
from jaxfd.datasets.own import own_corpus
from jaxfd.datasets.store import Store
from jaxfd.datasets.tasks import parse_own_tasks, parse_tasks
from jaxfd.errors import InputError, Note
from jaxfd.methods.catalogue import method_named
from jaxfd.runs.folder import RunFolder, in_order
from jaxfd.runs.marker import MODEL, mark
from jaxfd.runs.observer import Observer
from jaxfd.runs.record import UNFINISHED, RunRecord
from jaxfd.runs.run import Run
from jaxfd.runs.schedule import by_program, train_into
from jaxfd.studies.cluster import Cluster
from jaxfd.studies.comparison import Comparison
from jaxfd.studies.plan import Compatibility, Study, plan
from jaxfd.studies.progress import Bar
from jaxfd.studies.results import Results
from jaxfd.training.sweep import check_width

TABLE_SECONDS = 2.0  # results.csv is rewritten no more often, or a long study would do little else


def run_study(
    study: Study,
    out: Path | str,
    access: DataLocation | None = None,
    width: int | None = None,
    observer: Observer | None = None,
    cluster: Cluster | None = None,
    progress: bool = True,
) -> Results:
    """Train and score every run of `study`, `width` at a time, here or on a `cluster`, and return their records.

    A bar on stderr shows the `progress`, unless an `observer` is given.
    """
    comparison = Comparison.of_folder(Path(out)).changed(study.select, study.reference)
    if study.reference:
        method_named(study.reference)
    with contextlib.closing(Bar()) as bar:
        location, observer = access or DataLocation(), observer or (bar if progress else Observer())
        runs, replan = planned(study, location, observer.note), functools.partial(planned, study, location)
        elsewhere = functools.partial(cluster.train, replan=replan) if cluster else None
        records = execute(study, runs, RunFolder(out), width, observer, elsewhere)
    if study.select or study.reference:
        comparison.save(Path(out))
    return Results(records, comparison)


def planned(study: Study, location: DataLocation, note: Note = lambda text: None) -> list[Run]:
    store = Store(location, note)
    if not location.manifest:
        return plan(study, parse_tasks(study.tasks), store.corpus, note)
    recordings, provenance = store.own()  # cutting the windows checks their length
    domains = sorted({recording.domain for recording in recordings})
    tasks = parse_own_tasks(study.tasks, sorted({r.domain for r in recordings if r.label}), domains)
    corpora = {task: own_corpus(recordings, task, provenance, note) for task in tasks}
    return plan(study, tasks, lambda task, _: corpora[task], note)


def execute(
    study: Study,
    runs: Sequence[Run],
    folder: RunFolder,
    width: int | None,
    observer: Observer,
    elsewhere: Callable[..., Iterator[RunRecord]] | None = None,
) -> list[RunRecord]:
    check_width(width)
    groups, compatibility = by_program(runs), Compatibility(study, runs)
    with folder.claimed():
        held = {folder.place(result): result for result in folder.results(observer.note)}
        reasons = ["a fitted model"] if (folder.path / MODEL).exists() else map(compatibility.conflict, held.values())
        if reason := next(filter(None, reasons), None):
            raise InputError(f"`out` {folder.path} holds {reason}. Nothing was changed: choose another `out`")

        ended = {result.key for result in held.values() if result.status != UNFINISHED}
        pending = [run for run in runs if run.record.key not in ended]
        observer.planned([run.record for run in pending])
        if pending:
            mark(folder.path)
        if elsewhere and pending:
            results = elsewhere(pending, width=width, folder=folder, observer=observer)
        else:
            results = train_into(folder, groups, width, observer)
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

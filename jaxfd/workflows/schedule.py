"""Decide which runs share a compiled program, and how many go through it at once."""

import dataclasses
import itertools
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import jax

from jaxfd.errors import InputError
from jaxfd.evaluation.results import Result
from jaxfd.methods.classical.svm import Classical
from jaxfd.training import checkpoints, sweep
from jaxfd.training.classical import fit_classical
from jaxfd.training.run import State
from jaxfd.workflows.cohort import Member, checkpoint_folder, train_cohort, trainer_of
from jaxfd.workflows.folder import RunFolder
from jaxfd.workflows.observer import Observer
from jaxfd.workflows.plan import Run
from jaxfd.workflows.scoring import Scorer

OUT_OF_MEMORY = (
    "one run does not fit in memory even at --width 1: lower --image-size, --adapt-batch, --batch or --window"
)


def by_program(runs: Sequence[Run]) -> list[list[Run]]:
    """Runs in groups of one shape. Cutting their windows here also finds every data fault before training."""
    groups, known = defaultdict(list), {}
    for run in runs:
        settings = run.record.settings
        cut = (
            run.task,
            run.method,
            *settings.of_kind("data").values(),
            settings.split == "bearing" and run.record.seed,
        )
        if cut not in known:
            known[cut] = tuple(part.shape for part in run.problem(run.windows()))
        groups[trainer_of(run), known[cut], settings.steps].append(run)
    return list(groups.values())


def train_runs(
    groups: Sequence[Sequence[Run]], width: int | None, folder: RunFolder, observer: Observer
) -> Iterator[Result]:
    """Train the runs that have not ended, and yield each result once it is recorded."""
    for group in groups:
        for result in _train_group(group, width, folder, observer):
            folder.record(result)
            checkpoints.discard(checkpoint_folder(folder, result))
            yield result


def _train_group(group: Sequence[Run], width: int | None, folder: RunFolder, observer: Observer) -> Iterator[Result]:
    """The width depends on the whole group, finished runs included, so a resumed sweep rounds as before."""
    if isinstance(group[0].method, Classical):
        yield from (_fit_classical(run, folder) for run in group if not folder.finished(run.record))
        return
    most = width or sweep.default_width(trainer_of(group[0]))
    length = sweep.scan_length(group[0].record.settings.steps)
    while pending := [run for run in group if not folder.finished(run.record)]:
        chosen, members = sweep.even_width(len(group), most), map(Member.of, pending)
        try:
            turn = [next(members)]
            program = sweep.Program(trainer_of(pending[0]), turn[0].inputs, chosen, length)
            most = chosen * sweep.bytes_free() // program.bytes_needed
            if most >= chosen:
                while turn := [*turn, *itertools.islice(members, program.width - len(turn))]:
                    yield from _train_turn(program, turn, folder, observer)
                    turn = []
                return
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            most = chosen // 2
        if chosen == 1:
            raise InputError(OUT_OF_MEMORY)
        most = max(most, 1)
        observer.note(f"{chosen} runs at once do not fit in memory, so --width is lowered to {most}")


def _fit_classical(run: Run, folder: RunFolder) -> Result:
    assert isinstance(run.method, Classical)
    record, windows, started = run.record, run.windows(), time.perf_counter()
    trained = fit_classical(run.method, record.settings, run.problem(windows), len(record.classes), record.seed)
    result = Scorer(run, windows).finish(record, trained, folder)  # which solves the SVM
    return dataclasses.replace(result, train_seconds=round(time.perf_counter() - started, 3))


def _train_turn(program: sweep.Program, turn: list[Member], folder: RunFolder, observer: Observer) -> Iterator[Result]:
    """A kill between two runs' checkpoints leaves them at different steps; those then go one after the other."""
    by_step: dict[int, list[tuple[Member, Any]]] = defaultdict(list)
    for member in turn:
        resumed = _resume(member.run, program.state_shape, folder, observer)
        by_step[resumed[1].steps if resumed else 0].append((member, resumed))
    for step, pairs in by_step.items():
        resumed_runs = [resumed for _, resumed in pairs] if step else []
        yield from train_cohort(program, [member for member, _ in pairs], resumed_runs, folder, observer)


def _resume(run: Run, like: State, folder: RunFolder, observer: Observer) -> tuple[State, Result] | None:
    place = checkpoint_folder(folder, run.record)
    try:
        found = checkpoints.load(place, like)
        return (found[0], Result.from_json(found[1])) if found else None
    except Exception:  # Orbax and TensorStore raise many types. Starting again gives the same result.
        observer.note(f"the checkpoint in {place} is damaged, so that run starts again")
        checkpoints.discard(place)
        return None

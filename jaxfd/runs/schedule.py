"""Decide which runs share a compiled program, and take them through it a batch at a time."""

import dataclasses
import itertools
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax

from jaxfd.groups import grouped
from jaxfd.methods.classical.svm import Classical
from jaxfd.runs.batch import Member, train_batch
from jaxfd.runs.classical import fit_classical
from jaxfd.runs.folder import RunFolder
from jaxfd.runs.keeper import Keeper
from jaxfd.runs.observer import Observer
from jaxfd.runs.record import RunRecord
from jaxfd.runs.run import Run
from jaxfd.runs.scoring import Finished, Scorer
from jaxfd.training import checkpoints, sweep
from jaxfd.training.data import TrainingData
from jaxfd.training.outputs import compile_outputs
from jaxfd.training.program import Program, Seeded, Shapes
from jaxfd.training.trainer import State, Stream


class Group(NamedTuple):
    shapes: Shapes | None  # classical methods need no program
    runs: list[Run]

    @property
    def steps(self) -> int:
        return self.runs[0].record.settings["steps"]

    @property
    def trainings(self) -> int:
        return len(_by_training(self.runs))


def by_program(runs: Sequence[Run]) -> list[Group]:
    """Runs in groups of one shape. Cutting their windows here also finds every data fault before training."""
    groups, known = defaultdict(list), {}
    for run in runs:
        split, method = run.record.split_options, run.method
        sees = method.adapts, method.head_per_source, method.trains_on_target_labels
        cut = run.corpus, run.task, split, run.front_end, sees, run.record.seed if split.split == "bearing" else None
        if cut not in known:
            known[cut] = _data_shapes(run)
        shapes = Shapes.of(Seeded.of(0, run.trainer), known[cut]) if run.trainer else None
        groups[shapes, run.record.value("steps")].append(run)
    return [Group(shapes, list(itertools.chain(*_by_training(runs)))) for (shapes, _), runs in groups.items()]


def _by_training(runs: Iterable[Run]) -> list[list[Run]]:
    return list(grouped(runs, lambda run: run.training).values())


def _data_shapes(run: Run) -> TrainingData:
    """Without the cost of encoding the windows."""
    data = jax.eval_shape(lambda data: data, run.training_data(run.windows(), encode=False))
    source, target = (
        part.update(shape=part.shape[:-1] + run.front_end.row_shape) for part in (data.source, data.target)
    )
    return data._replace(source=source, target=target)


def train_runs(
    groups: Sequence[Group], ended: Collection[Any], width: int | None, keeper: Keeper, observer: Observer
) -> Iterator[Finished]:
    """Train the runs whose keys are not among `ended`."""
    left = [group for group in groups if any(run.record.key not in ended for run in group.runs)]
    ahead: list[Group] = []
    for place, group in enumerate(left):
        pending = {run.record.key: run for run in group.runs if run.record.key not in ended}
        if group.shapes is None:
            yield from map(_fit_classical, pending.values())
            continue
        if not any(group is other for other in ahead):
            ahead = compile_ahead(left[place:], width)
        yield from _train_group(group, pending, width, keeper, observer)


def compile_ahead(groups: Sequence[Group], width: int | None) -> list[Group]:
    """Compile the first few groups' programs side by side, and return those groups.

    On a GPU, compiling takes longer than most training. Nothing trains meanwhile, since the compiler chooses its
    kernels by timing them.
    """
    first = [group for group in groups if group.shapes is not None][: sweep.programs_at_once()]
    if len(first) > 1:
        programs, threads = [], ThreadPoolExecutor(len(first))
        for group in first:
            assert group.shapes is not None
            programs.append(sweep.first_program(group.shapes, group.trainings, group.steps, width))
            threads.submit(_compile_scoring, group.runs[0], programs[-1])  # a failure recurs when it is needed
        for group in first:
            group.runs[0].reference_arrays()  # not in a thread: XLA's CPU transforms can deadlock side by side
        for program in programs:
            program.code.wait()
        threads.shutdown()
    return first


def _compile_scoring(run: Run, program: Program) -> None:
    assert run.trainer is not None
    one = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape[1:], leaf.dtype), program.state_shape.variables())
    compile_outputs(run.trainer.network, run.front_end, one)


def train_into(
    folder: RunFolder, groups: Sequence[Group], width: int | None, observer: Observer
) -> Iterator[RunRecord]:
    """Train the runs that a folder does not hold yet, and yield each record once it is stored."""
    ended = {run.record.key for group in groups for run in group.runs if folder.finished(run.record)}
    for finished in train_runs(groups, ended, width, folder, observer):
        folder.keep(finished)
        yield finished.record


def _train_group(
    group: Group, pending: dict[Any, Run], width: int | None, keeper: Keeper, observer: Observer
) -> Iterator[Finished]:
    """The width depends on the whole group, finished runs included, so a resumed sweep rounds as before."""

    def train_the_rest(program: Program) -> Iterator[Finished]:
        trainings = _by_training(pending.values())
        for start in range(0, len(trainings), program.width):
            members = [Member.of(run) for runs in trainings[start : start + program.width] for run in runs]
            for finished in _resume_or_start(program, members, keeper, observer):
                del pending[finished.record.key]
                yield finished

    def prepare_scoring(program: Program) -> None:
        run = next(iter(pending.values()))
        _compile_scoring(run, program)
        run.reference_arrays()

    assert group.shapes is not None
    return sweep.within_memory(
        train_the_rest,
        group.shapes,
        group.trainings,
        group.steps,
        width,
        observer.note,
        while_compiling=prepare_scoring,
    )


def _fit_classical(run: Run) -> Finished:
    assert isinstance(run.method, Classical)
    windows, started = run.windows(), time.perf_counter()
    keys = run.key(Stream.SOURCE_NOISE), run.key(Stream.TARGET_NOISE)
    trained = fit_classical(keys, run.method, run.front_end, run.training_data(windows), len(run.record.classes))
    finished = Scorer(run, windows).finish(run.record, trained)  # which solves the SVM
    seconds = round(time.perf_counter() - started, 3)
    return finished._replace(record=dataclasses.replace(finished.record, train_seconds=seconds))


def _resume_or_start(program: Program, members: list[Member], keeper: Keeper, observer: Observer) -> Iterator[Finished]:
    """A kill between two runs' checkpoints leaves them at different steps; those then go one after the other."""
    by_step: dict[int, list[tuple[Member, Any]]] = defaultdict(list)
    for member in members:
        resumed = _resume(member.run.record, program.state_shape, keeper, observer)
        by_step[resumed[1].steps if resumed else 0].append((member, resumed))
    for step, pairs in by_step.items():
        resumed_runs = [resumed for _, resumed in pairs] if step else []
        yield from train_batch(program, [member for member, _ in pairs], resumed_runs, keeper, observer)


def _resume(run: RunRecord, like: State, keeper: Keeper, observer: Observer) -> tuple[State, RunRecord] | None:
    if (place := keeper.checkpoints(run)) is None:
        return None
    try:
        found = checkpoints.load(place, like)
    except checkpoints.DamagedCheckpoint:  # starting again gives the same result
        observer.note(f"the checkpoint in {place} is damaged, so that run starts again")
        checkpoints.set_aside(place)
        return None
    if found is None:
        return None
    then = RunRecord.from_json(found[1])
    so_far = {name: getattr(then, name) for name in ("steps", "train_seconds", "compile_seconds", "curve")}
    return found[0], dataclasses.replace(run, **so_far)

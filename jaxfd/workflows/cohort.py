"""Take the runs that share one compiled program from their first step, or their checkpoint, to their result."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from jaxfd.data.windows import TaskWindows, Windows
from jaxfd.evaluation.results import Result
from jaxfd.models.pretrained import trunk_variables, weights_file
from jaxfd.training import checkpoints
from jaxfd.training.front_end import encoded_problem
from jaxfd.training.run import Inputs, State, Trainer
from jaxfd.training.sweep import Program, one_run, stacked
from jaxfd.training.trained import TrainedNetwork, flattened
from jaxfd.workflows.folder import RunFolder
from jaxfd.workflows.observer import Observer
from jaxfd.workflows.plan import Run
from jaxfd.workflows.scoring import Scorer

CURVE_POINTS = 10
CHECKPOINT_SECONDS, RUNS_SAVED_QUICKLY = 30.0, 4  # more runs are saved less often, so saving stays a small share


class Member(NamedTuple):
    """A run whose windows have been cut, and parted into what training sees and what scoring does."""

    run: Run
    inputs: Inputs
    scorer: Scorer

    @classmethod
    def of(cls, run: Run) -> Self:
        def as_turns(cut: Windows) -> Windows:
            return cut._replace(values=cut.turns[:, None])

        windows, settings, seed = run.windows(), run.record.settings, run.record.seed
        if run.method.trains_on_target_labels:  # its source is the target, noise and all
            settings = dataclasses.replace(settings, source_snr_db=settings.snr_db)
        turns = TaskWindows([as_turns(source) for source in windows.sources], as_turns(windows.target), windows.test)
        problem = encoded_problem(settings, seed, run.problem(windows), run.problem(turns))
        traced = {name: np.float32(value) for name, value in settings.of_kind("traced").items()}
        return cls(run, Inputs(np.uint32(seed), traced, problem), Scorer(run, windows))


def trainer_of(run: Run) -> Trainer:
    heads = len(run.task.sources) if run.method.head_per_source else 1
    return Trainer(run.method, run.record.settings.static(), heads, len(run.record.classes))


def checkpoint_folder(folder: RunFolder, run: Result) -> Path:
    return folder.place(run) / "checkpoints"


def _first_state(program: Program, inputs: Inputs, pretrained: str) -> State:
    state: State = program.init(inputs)
    if not pretrained:
        return state
    trunk = stacked([trunk_variables(weights_file(pretrained))] * program.width)
    params = state.params | {"network": state.params["network"] | {"trunk": trunk["params"]}}
    return program.placed(state._replace(params=params, statistics=state.statistics | {"trunk": trunk["batch_stats"]}))


def train_cohort(
    program: Program,
    members: Sequence[Member],
    resumed: Sequence[tuple[State, Result]],
    folder: RunFolder,
    observer: Observer,
) -> Iterator[Result]:
    """Train up to `program.width` runs, which all start afresh or all resume at one step, and yield their results."""
    runs, scorers = [member.run for member in members], [member.scorer for member in members]
    settings, network = runs[0].record.settings, trainer_of(runs[0]).network
    # Spare slots repeat the last run: the program's shape, and so its rounding, then never changes.
    slots = [min(slot, len(runs) - 1) for slot in range(program.width)]
    inputs = program.placed(stacked([members[slot].inputs for slot in slots]))
    if resumed:
        state = program.placed(stacked([resumed[slot][0] for slot in slots]))
        records = [record for _, record in resumed]
    else:
        state, records = _first_state(program, inputs, settings.pretrained), [run.record for run in runs]
    for record in records:
        folder.record(record)
    compile_share, program.compile_seconds = program.compile_seconds / len(runs), 0.0
    live = {slot: _added(record, compile_seconds=compile_share) for slot, record in enumerate(records)}
    step, saved = records[0].steps, time.monotonic()

    while live:
        started = time.perf_counter()
        state, terms = program.advance(state, inputs)
        terms = jax.device_get(terms)
        step, seconds = step + program.steps, (time.perf_counter() - started) / len(runs)
        on_curve = step * CURVE_POINTS // settings.steps > (step - program.steps) * CURVE_POINTS // settings.steps
        save = time.monotonic() - saved >= CHECKPOINT_SECONDS * max(len(live) / RUNS_SAVED_QUICKLY, 1)
        for slot in list(live):
            record = _added(live.pop(slot), steps=program.steps, train_seconds=seconds)
            losses = {name: float(values[slot]) for name, values in terms.items()}
            observer.advanced(record, step)
            if not np.isfinite(list(losses.values())).all():
                yield dataclasses.replace(record, status=f"diverged by step {step}")
                continue
            if on_curve:
                trained = TrainedNetwork(network, flattened(one_run(state.variables(), slot)))
                last = step == settings.steps
                record = scorers[slot].finish(record, trained, folder) if last else record
                point = {"step": step, "accuracy": record.accuracy if last else scorers[slot].accuracy(trained)}
                record = dataclasses.replace(record, curve=[*record.curve, point | losses])
                if last:
                    yield record
                    continue
            if save:
                checkpoints.save(
                    checkpoint_folder(folder, record), jax.device_get(one_run(state, slot)), record.to_json()
                )
                saved = time.monotonic()
            live[slot] = record


def _added(record: Result, **amounts: Any) -> Result:
    return dataclasses.replace(
        record, **{name: round(getattr(record, name) + more, 3) for name, more in amounts.items()}
    )

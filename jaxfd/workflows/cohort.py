"""Take the runs that share one compiled program from their first step, or their checkpoint, to their result."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxfd.data.windows import TaskWindows
from jaxfd.evaluation.results import Result
from jaxfd.models.pretrained import trunk_variables, weights_file
from jaxfd.training import checkpoints
from jaxfd.training.run import Inputs, State, Trainer
from jaxfd.training.sweep import Program, stacked
from jaxfd.training.trained import TrainedNetwork, flattened
from jaxfd.workflows.folder import RunFolder
from jaxfd.workflows.observer import Observer
from jaxfd.workflows.plan import Run
from jaxfd.workflows.scoring import Scorer

CURVE_POINTS = 10
CHECKPOINT_SECONDS = 30.0


def inputs_of(run: Run, windows: TaskWindows) -> Inputs:
    traced = {name: np.float32(value) for name, value in run.record.settings.of_kind("traced").items()}
    return Inputs(np.uint32(run.record.seed), traced, run.problem(windows))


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
    return state._replace(params=params, statistics=state.statistics | {"trunk": trunk["batch_stats"]})


def _slot(tree: Any, slot: int) -> Any:
    # The copy matters: on a CPU the host's view shares the buffer that the next scan overwrites.
    return jax.tree.map(lambda leaf: np.array(np.asarray(leaf)[slot]), tree)


def train_cohort(
    program: Program,
    runs: Sequence[Run],
    resumed: Sequence[tuple[State, Result]],
    folder: RunFolder,
    observer: Observer,
) -> Iterator[Result]:
    """Train up to `program.width` runs, which all start afresh or all resume at one step, and yield their results."""
    settings, network = runs[0].record.settings, trainer_of(runs[0]).network
    windows = [run.windows() for run in runs]
    scorers = [Scorer(run, cut) for run, cut in zip(runs, windows, strict=True)]
    # Spare slots repeat the last run: the program's shape, and so its rounding, then never changes.
    slots = [min(slot, len(runs) - 1) for slot in range(program.width)]
    inputs = stacked([inputs_of(runs[slot], windows[slot]) for slot in slots])
    if resumed:
        state, records = stacked([resumed[slot][0] for slot in slots]), [record for _, record in resumed]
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
        save = time.monotonic() - saved >= CHECKPOINT_SECONDS
        for slot in list(live):
            record = _added(live.pop(slot), steps=program.steps, train_seconds=seconds)
            losses = {name: float(values[slot]) for name, values in terms.items()}
            observer.advanced(record, step)
            if not np.isfinite(list(losses.values())).all():
                yield dataclasses.replace(record, status=f"diverged by step {step}")
                continue
            if on_curve:
                trained, last = (
                    TrainedNetwork(network, flattened(_slot(state.variables(), slot))),
                    step == settings.steps,
                )
                record = scorers[slot].finish(record, trained, folder) if last else record
                point = {"step": step, "accuracy": record.accuracy if last else scorers[slot].accuracy(trained)}
                record = dataclasses.replace(record, curve=[*record.curve, point | losses])
                if last:
                    yield record
                    continue
            if save:
                checkpoints.save(checkpoint_folder(folder, record), _slot(state, slot), record.to_json())
                saved = time.monotonic()
            live[slot] = record


def _added(record: Result, **amounts: Any) -> Result:
    return dataclasses.replace(
        record, **{name: round(getattr(record, name) + more, 3) for name, more in amounts.items()}
    )

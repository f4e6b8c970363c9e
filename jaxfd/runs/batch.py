"""Take a batch of runs through one compiled program, from their first step or their checkpoint to their scores."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from jaxfd.datasets.windows import TaskWindows
from jaxfd.nn.catalogue import architecture
from jaxfd.runs.keeper import Keeper
from jaxfd.runs.observer import Observer
from jaxfd.runs.record import OK, RunRecord
from jaxfd.runs.run import Run
from jaxfd.runs.scoring import Finished, Scorer, diverged
from jaxfd.runs.trained import TrainedNetwork
from jaxfd.training import checkpoints
from jaxfd.training.program import Lanes, Program, Seeded
from jaxfd.training.trainer import State, Trainer

CURVE_POINTS = 10
CHECKPOINT_SECONDS, RUNS_SAVED_QUICKLY = 30.0, 4  # more runs are saved less often, so saving stays a small share


class Member(NamedTuple):
    """A run whose windows have been cut."""

    run: Run
    windows: TaskWindows
    scorer: Scorer

    @classmethod
    def of(cls, run: Run) -> Self:
        windows = run.windows()
        return cls(run, windows, Scorer(run, windows))

    @property
    def trainer(self) -> Trainer:
        assert self.run.trainer is not None
        return self.run.trainer


def _first_states(program: Program, runs: Lanes, data: Lanes, record: RunRecord) -> Lanes:
    states = program.init(runs, data)
    if (trunk := architecture(record.resolved).first_trunk()) is None:
        return states
    return [_with_trunk(state, *program.placed([trunk])) for state in states]


def _with_trunk(state: State, layers: dict[str, Any]) -> State:
    """The layers that are not given keep their random start."""
    network, statistics = state.params["network"], state.collections["batch_stats"]
    params = state.params | {"network": network | {"trunk": network["trunk"] | layers["params"]}}
    statistics = statistics | {"trunk": statistics["trunk"] | layers["batch_stats"]}
    return state._replace(params=params, collections={"batch_stats": statistics})


def train_batch(
    program: Program,
    members: Sequence[Member],
    resumed: Sequence[tuple[State, RunRecord]],
    keeper: Keeper,
    observer: Observer,
) -> Iterator[Finished]:
    """Train up to `program.width` networks, whose runs all start afresh or all resume at one step.

    Runs that train the same weights share a slot of the program. Each has its own scores and checkpoints.
    """
    trainings = [member.run.training for member in members]
    distinct = list(dict.fromkeys(trainings))
    slots, firsts = [distinct.index(one) for one in trainings], [trainings.index(one) for one in distinct]
    runs = program.placed([Seeded.of(members[n].run.record.seed, members[n].trainer) for n in firsts])
    data = program.placed([members[n].run.training_data(members[n].windows) for n in firsts])
    records = [record for _, record in resumed] or [member.run.record for member in members]
    if resumed:
        states = program.placed([resumed[n][0] for n in firsts])
    else:
        states = _first_states(program, runs, data, records[0])
    for record in records:
        keeper.started(record)
    compile_share = program.code.claim_seconds() / len(members)
    live = {place: _added(record, compile_seconds=compile_share) for place, record in enumerate(records)}
    step, last_step, saved = records[0].steps, records[0].settings["steps"], time.monotonic()

    while live:
        started = time.perf_counter()
        states, terms = program.advance(states, runs, data)
        step, seconds = step + program.steps, (time.perf_counter() - started) / len(members)
        on_curve = step * CURVE_POINTS // last_step > (step - program.steps) * CURVE_POINTS // last_step
        save = time.monotonic() - saved >= CHECKPOINT_SECONDS * max(len(live) / RUNS_SAVED_QUICKLY, 1)
        for place in list(live):
            record = _added(live.pop(place), steps=program.steps, train_seconds=seconds)
            member, slot = members[place], slots[place]
            losses = {name: float(values[slot]) for name, values in terms.items()}
            observer.advanced(record, step)
            if not np.isfinite(list(losses.values())).all():
                yield diverged(record)
                continue
            if on_curve:
                variables = program.one_run([state.variables() for state in states], slot)
                trained = TrainedNetwork(member.trainer.network, member.run.front_end, variables)
                if step == last_step:
                    ended = member.scorer.finish(record, trained)
                    if ended.record.status == OK:
                        ended = ended._replace(record=_with_point(ended.record, ended.record.accuracy, losses))
                    yield ended
                    continue
                record = _with_point(record, member.scorer.accuracy(trained), losses)
            if save and (folder := keeper.checkpoints(record)):
                checkpoints.save(folder, program.one_run(states, slot), record.to_json())
                saved = time.monotonic()
            live[place] = record


def _with_point(record: RunRecord, accuracy: float | None, losses: dict[str, float]) -> RunRecord:
    return dataclasses.replace(record, curve=[*record.curve, {"step": record.steps, "accuracy": accuracy} | losses])


def _added(record: RunRecord, **amounts: Any) -> RunRecord:
    return dataclasses.replace(
        record, **{name: round(getattr(record, name) + more, 3) for name, more in amounts.items()}
    )

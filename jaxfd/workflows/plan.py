"""Flatten a study into its runs, and check them against what a folder already holds."""

import dataclasses
import functools
import importlib.metadata
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from jaxfd.data.speeds import distinct_speeds, fitted
from jaxfd.data.store import Corpus
from jaxfd.data.tasks import Task
from jaxfd.data.windows import TaskWindows, joined, room, task_windows
from jaxfd.errors import InputError
from jaxfd.evaluation.results import Result
from jaxfd.files import file_digest
from jaxfd.methods import METHODS, SOURCE_ONLY, Method, method_named
from jaxfd.models.pretrained import weights_file
from jaxfd.settings import FIELDS, PAPERS, Settings, checked, flag, resolve
from jaxfd.training.problem import Problem

MOST_RUNS = 100_000
MOST_WINDOW_BYTES = 2**32  # of one domain of one run


@dataclasses.dataclass(frozen=True)
class Study:
    """Tasks x methods x varied settings x seeds."""

    tasks: Sequence[str]
    methods: Sequence[str] = ()  # by default, source-only and the paper's method
    seeds: int = 3
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    vary: Mapping[str, Sequence[Any]] = dataclasses.field(default_factory=dict)
    paper: str = "noisy_da"  # whose settings are the defaults

    def settings_for(self, dataset: str, method: Method, variant: Mapping[str, Any]) -> Settings:
        return resolve(self.paper, dataset, method.defaults, self.settings, variant, method.pinned)


@dataclasses.dataclass(frozen=True)
class Run:
    """A run that is planned. Its windows are cut when they are needed, so that a long plan stays small."""

    record: Result
    method: Method
    task: Task
    corpus: Corpus

    def windows(self) -> TaskWindows:
        return task_windows(self.corpus, self.task, self.record.settings, self.record.seed)

    def problem(self, windows: TaskWindows) -> Problem:
        """What the method may see. This is where the target's labels are left behind."""
        sources = windows.sources if self.method.head_per_source else [joined(windows.sources)]
        target = windows.target.rows(slice(None if self.method.adapts else 0))
        if self.method.trains_on_target_labels:
            sources = [windows.target.rows(windows.target.labels >= 0)]
            if not len(sources[0].labels):
                raise InputError(f"{self.record.method} needs target labels, and {self.task.name} has none")
        return Problem.of([(source.values, source.labels) for source in sources], target.values)


@functools.cache
def _versions() -> dict[str, str]:
    names = ("jaxfd", "jax", "flax", "optax", "numpy")
    return {name: importlib.metadata.version(name) for name in names} | {"device": jax.devices()[0].device_kind}


@functools.cache
def _pretrained_hash(source: str) -> dict[str, str]:
    return {"pretrained": file_digest(weights_file(source))[:16]} if source else {}


def variants(study: Study, tasks: Sequence[Task]) -> list[tuple[Task, str, list[str], Settings]]:
    """Each task, method, list of varied names and settings, once. All are checked before any data is read."""
    if study.paper not in PAPERS:
        raise InputError(f"no paper {study.paper!r}: choose from {', '.join(PAPERS)}")
    grid = {name: [checked(name, value) for value in study.vary[name]] for name in sorted(study.vary)}
    names = study.methods or (SOURCE_ONLY, study.paper)
    if (
        not 1
        <= study.seeds * len(tasks) * len(names) * np.prod([len(v) for v in grid.values()], dtype=float)
        <= MOST_RUNS
    ):
        raise InputError(f"a study has 1 to {MOST_RUNS:,} runs: change --seeds, --task or --vary")
    found = {}
    for task, name, values in itertools.product(tasks, names, itertools.product(*grid.values())):
        method = method_named(name)
        variant = {key: value for key, value in zip(grid, values, strict=True) if key not in method.pinned}
        settings = study.settings_for(task.dataset, method, variant)
        found[task, name, settings] = task, name, list(variant), settings
    return list(found.values())


def plan(study: Study, tasks: Sequence[Task], corpus_of: Callable[[Task, Settings], Corpus]) -> list[Run]:
    runs = []
    for task, name, varied, settings in variants(study, tasks):
        corpus = corpus_of(task, settings)
        rate, rpms = corpus.recordings[0].sample_rate, [recording.rpm for recording in corpus.recordings]
        settings = fitted(settings, rate, rpms, [room(recording, settings) for recording in corpus.recordings])
        count = len(corpus.classes) * max(settings.windows_per_class, settings.test_windows_per_class)
        if 4 * count * settings.window > MOST_WINDOW_BYTES:
            raise InputError("a domain's windows would take over 4 GiB: lower --windows-per-class or --window")
        origin, hashes, notes = corpus.provenance
        record = Result(
            paper=study.paper,
            dataset=task.dataset,
            task=task.name,
            sources=list(task.sources),
            method=name,
            seed=0,
            settings=settings,
            varied=varied,
            classes=list(corpus.classes),
            sample_rate=rate,
            origin=origin,
            hashes=hashes | _pretrained_hash(settings.pretrained),
            notes=notes,
            versions=_versions(),
            speeds=distinct_speeds(corpus.of(task.target), corpus.recordings),
        )
        runs += [
            Run(dataclasses.replace(record, seed=seed), METHODS[name], task, corpus) for seed in range(study.seeds)
        ]
    return runs


def conflict(study: Study, hashes: Mapping[tuple[str, str], str], earlier: Result) -> str | None:
    """Why an earlier run cannot share a table with this study's, if it cannot."""
    if earlier.paper != study.paper:
        return f"runs with the settings of {earlier.paper}"
    # A method that another program registered is unknown here, but then this study cannot run it again either.
    if earlier.method in METHODS:
        now = study.settings_for(
            earlier.dataset, METHODS[earlier.method], {name: getattr(earlier.settings, name) for name in earlier.varied}
        )
        # What the recordings decided is covered by their hashes.
        derived = {"window": now.turns > 0, "speed": now.speed == "rpm" and earlier.speeds == []}
        for name in (name for name in FIELDS if not derived.get(name)):
            if (then := getattr(earlier.settings, name)) != getattr(now, name):
                return f"runs with {flag(name)} {then}, where this command has {getattr(now, name)}"
    if changed := [part for part, then in earlier.hashes.items() if hashes.get((earlier.dataset, part), then) != then]:
        return f"runs on other raw data ({earlier.dataset} {', '.join(changed)} has changed)"
    return None

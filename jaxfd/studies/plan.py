"""Flatten a study into its runs, and check them against what a folder already holds."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jaxfd.datasets.recording import Corpus
from jaxfd.datasets.tasks import Task
from jaxfd.errors import InputError, Note
from jaxfd.identity import fingerprint
from jaxfd.methods.catalogue import BUILT_IN, METHODS, SOURCE_ONLY, method_named
from jaxfd.nn.catalogue import NETWORKS
from jaxfd.runs.recipe import Recipe, checked_value, resolve, unapplied
from jaxfd.runs.record import RunRecord
from jaxfd.runs.run import Run, planned_runs
from jaxfd.runs.settings import FIELDS
from jaxfd.training.needs import note_single_source

MOST_RUNS = 100_000


@dataclasses.dataclass(frozen=True)
class Study:
    """Tasks x methods x varied settings x seeds. A method's option is the setting `<method>.<option>`."""

    tasks: Sequence[str]
    methods: Sequence[str] = ()  # by default, source-only and the paper's method
    seeds: int = 3
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    vary: Mapping[str, Sequence[Any]] = dataclasses.field(default_factory=dict)
    paper: str = "noisy_da"  # whose settings are the defaults
    select: str | None = None  # the label-free score that chooses among the varied settings
    reference: str | None = None  # the method that the others are tested against; by default source-only

    def recipe(self, dataset: str, method: str, variant: Mapping[str, Any]) -> Recipe:
        return resolve(self.paper, dataset, method, self.settings, variant)


def variants(study: Study, tasks: Sequence[Task], note: Note) -> list[tuple[Task, Recipe, list[str]]]:
    """Each task, recipe and list of varied names, once. All are checked before any data is read."""
    grid = {name: [checked_value(name, value) for value in study.vary[name]] for name in sorted(study.vary)}
    names = study.methods or (SOURCE_ONLY, study.paper)
    if not 1 <= study.seeds * len(tasks) * len(names) * math.prod(map(len, grid.values())) <= MOST_RUNS:
        raise InputError(f"a study has 1 to {MOST_RUNS:,} runs: change `seeds`, the tasks or `vary`")
    found: dict[tuple[Any, ...], tuple[Task, Recipe, list[str]]] = {}
    recipes = []
    for task, name, values in itertools.product(tasks, names, itertools.product(*grid.values())):
        variant = dict(zip(grid, values, strict=True))
        if not method_named(name).uses_weight:
            variant = {key: value for key, value in variant.items() if key not in ("adapt_weight", "ramp")}
        recipes.append(recipe := study.recipe(task.dataset, name, variant))
        idle = {*recipe.unused, *recipe.overruled, *(recipe.method.pinned or {})}
        varied = [key for key in variant if key not in idle]
        found.setdefault((task, name, *recipe.settings.items()), (task, recipe, varied))
    notes = unapplied(recipes)
    for task, recipe, _ in found.values():
        note_single_source(recipe.method, len(task.sources), notes.append)
    for text in dict.fromkeys(notes):
        note(text)
    return list(found.values())


def plan(
    study: Study, tasks: Sequence[Task], corpus_of: Callable[[Task, Mapping[str, Any]], Corpus], note: Note
) -> list[Run]:
    return [
        run
        for task, recipe, varied in variants(study, tasks, note)
        for run in planned_runs(study.paper, recipe, task, corpus_of(task, recipe.settings), study.seeds, varied)
    ]


class Compatibility:
    """Says why an earlier run cannot share a table with a study's."""

    def __init__(self, study: Study, runs: Sequence[Run]) -> None:
        self.study, self.methods = study, {run.record.method for run in runs}
        self.hashes = {(run.task.dataset, name): value for run in runs for name, value in run.record.hashes.items()}

    def conflict(self, earlier: RunRecord) -> str | None:
        if earlier.paper != self.study.paper:
            return f"runs with the settings of {earlier.paper}"
        return self._other_settings(earlier) or self._other_inputs(earlier)

    def _other_settings(self, earlier: RunRecord) -> str | None:
        # What another program registered is unknown here, but then this study cannot run it again either.
        unknown_network = "network" in earlier.varied and earlier.settings["network"] not in NETWORKS
        if earlier.method not in METHODS or unknown_network:
            return None
        try:
            now = self.study.recipe(earlier.dataset, earlier.method, dict(earlier.variant) | self._fold(earlier))
        except InputError:  # such as a varied option that the method has lost
            return f"runs of {earlier.method} with settings that no longer fit it"
        code = earlier.hashes.get(f"method {earlier.method}")
        for name, then in earlier.differs_from(now.settings).items():
            if self._counts(name, earlier, now):
                return f"runs with `{name}` {then}, where this command has {now.settings[name]}"
        if code and earlier.method in self.methods and code != fingerprint(now.method):
            return f"runs of {earlier.method} with other code or options, or from another version of Python"
        return None

    def _counts(self, name: str, earlier: RunRecord, now: Recipe) -> bool:
        """A setting that the earlier run predates matters if it is asked for, if the paper gives it to every method,
        or if its method gets more runs."""
        methods_own = name not in FIELDS or name in {**(now.method.defaults or {}), **(now.method.pinned or {})}
        if name in earlier.settings or name in now.asked or not methods_own:
            return True
        unrecorded = earlier.method not in BUILT_IN and f"method {earlier.method}" not in earlier.hashes
        return earlier.method in self.methods and not unrecorded  # before format 3, a user's options were not stored

    @staticmethod
    def _fold(earlier: RunRecord) -> dict[str, int]:
        return {"fold": earlier.fold} if "fold" in earlier.varied else {}

    def _other_inputs(self, earlier: RunRecord) -> str | None:
        for name, then in earlier.hashes.items():
            if name.startswith("method ") or self.hashes.get((earlier.dataset, name), then) == then:
                continue
            if name.startswith("network "):
                return f"runs of the {name} with other code or options, or from another version of Python"
            if name == "pretrained":
                return "runs from other `pretrained` weights, or from a jaxfd that took them otherwise"
            return f"runs on other raw data ({earlier.dataset} {name} has changed)"
        return None

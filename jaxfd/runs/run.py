"""A run that is planned: its record, its parts, and the way to its windows."""

import dataclasses
import functools
import importlib.metadata
from collections.abc import Hashable, Sequence

import jax
import numpy as np

from jaxfd.datasets.options import SplitOptions
from jaxfd.datasets.recording import Corpus, distinct_speeds
from jaxfd.datasets.tasks import Task
from jaxfd.datasets.windows import TaskWindows, joined, room, task_windows
from jaxfd.errors import InputError
from jaxfd.frontends.base import FrontEnd
from jaxfd.frontends.catalogue import front_end_of
from jaxfd.identity import fingerprint
from jaxfd.methods.base import Method
from jaxfd.methods.catalogue import BUILT_IN
from jaxfd.methods.classical.svm import Classical
from jaxfd.nn.catalogue import architecture
from jaxfd.options import built
from jaxfd.runs.recipe import Recipe, trainer_of
from jaxfd.runs.record import RunRecord
from jaxfd.runs.reference import reference_arrays
from jaxfd.training.data import TrainingData
from jaxfd.training.trainer import Stream, Trainer, stream_key

MOST_WINDOW_BYTES = 2**32  # of one domain of one run
OF_THE_TARGET = ("snr_db", "healthy_share", "absent")  # the settings that leave the sources alone


@dataclasses.dataclass(frozen=True)
class Run:
    """Its windows are cut when they are needed, so that a long plan stays small."""

    record: RunRecord
    method: Method
    front_end: FrontEnd
    trainer: Trainer | None  # a classical method has none
    task: Task
    corpus: Corpus

    def key(self, stream: Stream) -> jax.Array:
        return stream_key(jax.random.key(self.record.seed), stream)

    @property
    def training(self) -> Hashable:
        """Equal for runs that train the same weights: source-only ones that differ only in their target."""
        record = self.record
        if self.method.adapts or self.method.trains_on_target_labels:
            return record.key
        labelled = [r for r in self.corpus.recordings if r.domain in self.task.sources]
        signals = tuple((id(r.signal), r.label, r.teaches) for r in labelled)
        settings = tuple(item for item in record.resolved.items() if item[0] not in OF_THE_TARGET)
        return record.method, record.seed, self.task.sources, self.corpus.classes, signals, settings

    def windows(self) -> TaskWindows:
        return task_windows(self.corpus, self.task, self.front_end, self.record.split_options, self.record.seed)

    def reference_arrays(self) -> dict[str, np.ndarray]:
        return reference_arrays(self.corpus, self.task.sources, self.record.settings["speed"] == "rpm")

    def training_data(self, windows: TaskWindows, encode: bool = True) -> TrainingData:
        """What the method may see. This is where the target's labels are left behind."""
        sources, target = windows.sources, windows.target.windows.rows(slice(None if self.method.adapts else 0))
        if self.method.trains_on_target_labels:
            sources = [windows.target.rows(windows.target.labels >= 0)]
            if not len(sources[0].labels):
                raise InputError(f"{self.record.method} needs target labels, and {self.task.name} has none")
        source, keys = joined(sources), (self.key(Stream.SOURCE_NOISE), self.key(Stream.TARGET_NOISE))
        rows = source.windows.values, target.values
        if encode:
            rows = self.front_end.training_rows(keys, source.windows, target)
        domains = np.repeat(np.arange(len(sources)), [len(one.labels) for one in sources])
        return TrainingData.of(rows[0], source.labels, rows[1], domains, self.method.head_per_source)


@functools.cache
def _versions() -> dict[str, str]:
    names = ("jaxfd", "jax", "flax", "optax", "numpy")
    return {name: importlib.metadata.version(name) for name in names} | {"device": jax.devices()[0].device_kind}


def planned_runs(
    paper: str, recipe: Recipe, task: Task, corpus: Corpus, seeds: int, varied: Sequence[str] = ()
) -> list[Run]:
    """One run for each seed."""
    method, split, rate = recipe.method, built(SplitOptions, recipe.settings), corpus.recordings[0].sample_rate
    rpms, rooms = zip(*((recording.rpm, room(recording, split)) for recording in corpus.recordings), strict=True)
    fitted = front_end_of(recipe.settings).fitted(rate, rpms, rooms)
    settings = recipe.settings | fitted
    if method.trains_on_target_labels:  # its source is the target, noise and all
        settings["source_snr_db"] = settings["snr_db"]
    front_end = front_end_of(settings)
    count = len(corpus.classes) * max(split.windows_per_class, split.test_windows_per_class)
    if 4 * count * front_end.window > MOST_WINDOW_BYTES:
        raise InputError("a domain's windows would take over 4 GiB: lower `windows_per_class` or `window`")

    hashes, trainer = dict(corpus.provenance.hashes), None
    if recipe.name not in BUILT_IN:
        hashes[f"method {recipe.name}"] = fingerprint(method)
    if isinstance(method, Classical):
        method.check(front_end.features(np.zeros((1, *front_end.row_shape), np.float32)).shape[1])
    else:
        trainer = trainer_of(method, settings, len(corpus.classes), len(task.sources))
        hashes |= architecture(settings).hashes()
    record = RunRecord(
        paper=paper,
        dataset=task.dataset,
        task=task.name,
        sources=list(task.sources),
        method=recipe.name,
        seed=0,
        settings=recipe.settings,
        varied=list(varied),
        classes=list(corpus.classes),
        sample_rate=rate,
        origin=corpus.provenance.origin,
        hashes=hashes,
        notes=corpus.provenance.notes,
        versions=_versions(),
        speeds=distinct_speeds(corpus.of(task.target), corpus.recordings),
        orders=list((corpus.of(task.target) or corpus.recordings)[0].orders),
        asked=recipe.asked,
        fitted=fitted,
    )
    records = (dataclasses.replace(record, seed=seed) for seed in range(seeds))
    return [Run(record, method, front_end, trainer, task, corpus) for record in records]

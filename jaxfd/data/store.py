"""Give a task its recordings, preparing them through TFDS on first use."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jaxfd.data import cwru, own, paderborn, sim
from jaxfd.data.manifest import Entry
from jaxfd.data.recording import Access, Note, Part, Recording
from jaxfd.data.tasks import DATASETS, Task
from jaxfd.errors import InputError
from jaxfd.files import write_atomically
from jaxfd.settings import Settings


class Provenance(NamedTuple):
    origin: str
    hashes: dict[str, str]  # of the raw files, by part
    notes: list[str]


@dataclasses.dataclass(frozen=True, eq=False)
class Corpus:
    """The recordings of a task's domains, all at one sample rate."""

    recordings: list[Recording]
    classes: tuple[str, ...]
    provenance: Provenance

    def of(self, domain: str | None) -> list[Recording]:
        return [recording for recording in self.recordings if recording.domain == domain]


class Store:
    """Reads each part once, however many tasks share it."""

    def __init__(self, access: Access, note: Note = lambda text: None) -> None:
        from jaxfd.data.builders import default_data_dir  # TFDS is slow to import

        self.data_dir = (access.data_dir or default_data_dir()).resolve()
        self.access, self.note = dataclasses.replace(access, data_dir=self.data_dir), note
        self._loaded: dict[tuple[str, str, str], tuple[list[Recording], list[str]]] = {}
        self._parts: dict[tuple[str, str], Part] = {}

    def corpus(self, task: Task, fifth_bearing: str) -> Corpus:
        collection, names, classes = _contents(task.dataset, task.domains, fifth_bearing)
        recordings, provenance = self.load(collection, self.parts(collection, names), DATASETS[task.dataset].origin)
        if task.dataset == "pu":  # each bearing is its own class
            recordings = [dataclasses.replace(recording, label=recording.bearing) for recording in recordings]
        recordings = [recording for recording in recordings if recording.domain in task.domains]
        for domain in task.domains:
            if lacking := set(classes) - {r.label for r in recordings if r.domain == domain}:
                raise InputError(f"{task.name} has no recording of {', '.join(sorted(lacking))} in domain {domain}")
        return Corpus(recordings, classes, provenance)

    def own(self, settings: Settings | None = None) -> tuple[list[Recording], Provenance, list[Entry]]:
        """The recordings of the user's manifest, and its rows."""
        part, entries = own.part(self.access, settings)
        recordings, provenance = self.load("manifest", [part], "the recordings listed in the user's manifest")
        where = {entry.name: entry.where for entry in entries}  # they may have been prepared for a shorter window
        own.refuse(own.length_problems({where[recording.name]: recording for recording in recordings}, settings))
        return recordings, provenance, entries

    def load(self, collection: str, parts: Sequence[Part], origin: str) -> tuple[list[Recording], Provenance]:
        from jaxfd.data.builders import prepared

        recordings, notes = [], []
        for part in parts:
            key = collection, part.name, part.fingerprint
            if key not in self._loaded:
                self._loaded[key] = prepared(collection, part, self.data_dir)
                for text in self._loaded[key][1]:
                    self.note(text)
            recordings += self._loaded[key][0]
            notes += self._loaded[key][1]
        return recordings, Provenance(origin, {part.name: part.fingerprint for part in parts}, notes)

    def parts(self, collection: str, names: Sequence[str]) -> list[Part]:
        """The parts for some loads, bearings or conditions. Raw files are hashed afresh by every `Store`."""
        new = [name for name in names if (collection, name) not in self._parts]
        if self.access.raw_dir is None:
            self._parts |= {(collection, name): part for name in new if (part := self._remembered(collection, name))}
            new = [name for name in new if (collection, name) not in self._parts]
        if new:
            self._parts |= {(collection, n): p for n, p in zip(new, _find(collection, new, self.access), strict=True)}
        return [self._parts[collection, name] for name in names]

    def prepare(self, collection: str, names: Sequence[str]) -> list[Recording]:
        """Convert these parts, and remember their `raw_dir` for commands that give none."""
        parts = _find(collection, names, self.access)
        recordings, _ = self.load(collection, parts, "")
        for name, part in zip(names, parts, strict=True):
            if self.access.raw_dir:
                record = {"raw_dir": str(self.access.raw_dir.resolve()), "part": [part.name, part.fingerprint]}
                write_atomically(self._record(collection, name), json.dumps(record))
            else:
                self._record(collection, name).unlink(missing_ok=True)
        return recordings

    def _record(self, collection: str, name: str) -> Path:
        return self.data_dir / f"jaxfd_{collection}" / ".sources" / f"{name}.json"

    def _remembered(self, collection: str, name: str) -> Part | None:
        """What `prepare` last made: checked against its raw files again, or as it was if they have been removed."""
        if not self._record(collection, name).exists():
            return None
        record = json.loads(self._record(collection, name).read_text())
        raw_dir, (part, fingerprint) = Path(record["raw_dir"]), record["part"]
        if raw_dir.is_dir():
            return _find(collection, [name], dataclasses.replace(self.access, raw_dir=raw_dir))[0]

        def gone(note: Note) -> list[Recording]:
            raise InputError(f"{raw_dir}, which {collection} was prepared from, is gone: give --raw-dir")

        return Part(part, fingerprint, gone)


def own_corpus(recordings: list[Recording], task: Task, provenance: Provenance) -> Corpus:
    """The classes are those of the sources: a target's labels must not even add one."""
    labelled = [recording for recording in recordings if recording.domain in task.sources and recording.label]
    unusable = [f"source {name} has no labelled recording" for name in set(task.sources) - {r.domain for r in labelled}]
    own.refuse(unusable + own.class_problems([recording.label for recording in labelled]))
    target = [recording for recording in recordings if recording.domain == task.target]
    return Corpus(labelled + target, tuple(sorted({recording.label for recording in labelled})), provenance)


def _contents(dataset: str, domains: Sequence[str], fifth_bearing: str) -> tuple[str, Sequence[str], tuple[str, ...]]:
    """A dataset's collection, the parts of it that hold these domains, and its classes."""
    if dataset == "cwru":
        return "cwru", domains, tuple(cwru.FIRST_FILE)
    if dataset == "sim":
        return "sim", domains, sim.CLASSES
    if dataset == "pu15":
        return "paderborn", paderborn.FIFTEEN_BEARINGS, tuple(paderborn.FAULTS.values())
    bearings = (*paderborn.FOUR_BEARINGS, fifth_bearing)
    return "paderborn", bearings, bearings


def _find(collection: str, names: Sequence[str], access: Access) -> list[Part]:
    if collection == "sim":
        return sim.parts(names)
    return {"cwru": cwru.parts, "paderborn": paderborn.parts}[collection](names, access)

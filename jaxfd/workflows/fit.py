"""Fit a model to a user's recordings, through the same study as everything else."""

import dataclasses
import math
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jaxfd.data import own
from jaxfd.data.manifest import ONE_DOMAIN, UNLABELLED
from jaxfd.data.recording import Access, Recording
from jaxfd.data.signals import read_signal
from jaxfd.data.speeds import checked_rpm
from jaxfd.data.store import Corpus, Provenance, Store, own_corpus
from jaxfd.data.tasks import MANIFEST, Task
from jaxfd.errors import InputError
from jaxfd.evaluation.results import OK
from jaxfd.evaluation.verdicts import Verdict
from jaxfd.methods import method_named
from jaxfd.settings import Settings
from jaxfd.workflows.folder import RunFolder
from jaxfd.workflows.model import Model
from jaxfd.workflows.observer import Observer
from jaxfd.workflows.plan import Study, plan
from jaxfd.workflows.study import execute

DEFAULT_METHOD, WAVEFORM_METHOD = "order_da", "noisy_da"


def _study(method: str | None, seeds: int, settings: Mapping[str, Any]) -> tuple[Study, Settings]:
    """The study that a fit is, and its settings. Asking for a network that the default lacks picks a method with it."""
    other_network = settings.get("network", "shallow") != "shallow" or settings.get("encoding", "orders") != "orders"
    name = method or (WAVEFORM_METHOD if other_network else DEFAULT_METHOD)
    study = Study([], [name], seeds, {"split": "none", **settings}, paper=method_named(name).paper)
    return study, study.settings_for(MANIFEST, method_named(name), {})


def _task(recordings: list[Recording], target: str | None) -> tuple[Task, list[Recording]]:
    """With no `target` named, the unlabelled recordings become one domain, the target."""
    domains = sorted({recording.domain for recording in recordings})
    if target is not None:
        named = [domain for domain in domains if domain.casefold() == target.casefold()]
        if not named:
            raise InputError(f"no domain {target!r} for --target: the recordings have {', '.join(domains)}")
        target = named[0]
    elif not all(recording.label for recording in recordings):
        target = UNLABELLED
        while any(recording.label and recording.domain == target for recording in recordings):
            target += "'"
        recordings = [r if r.label else dataclasses.replace(r, domain=target) for r in recordings]
    sources = sorted({recording.domain for recording in recordings if recording.label} - {target})
    return Task(MANIFEST, tuple(sources), target), recordings


def _train(study: Study, task: Task, corpus: Corpus, folder: RunFolder, width: int | None, observer: Observer) -> Model:
    if task.target is None and method_named(study.methods[0]).adapts:
        observer.note("there is no unlabelled recording and no --target to adapt to, so this is a plain classifier")
        study = dataclasses.replace(study, methods=[method_named(study.methods[0]).source_only])
    runs = plan(study, [task], lambda *_: corpus)
    if runs[0].record.settings.encoding == "orders" and not runs[0].record.speeds:
        observer.note("not every recording has an rpm, so none is used. Giving it makes verdicts more accurate")
    results = execute(study, runs, folder, width, observer, exclusive=True)
    for result in results:
        if result.status != OK:
            observer.note(f"seed {result.seed} is left out of the model: it {result.status}")
    return Model.of_runs(folder, results)


def fit_manifest(
    access: Access,
    out: Path | str,
    target: str | None = None,
    method: str | None = None,
    seeds: int = 3,
    settings: Mapping[str, Any] | None = None,
    width: int | None = None,
    observer: Observer | None = None,
) -> tuple[Model, list[Verdict]]:
    """Train on `access.manifest`, and save the model and the verdicts on the target and unlabelled files in `out`."""
    observer, folder = observer or Observer(), RunFolder(out)
    study, resolved = _study(method, seeds, settings or {})
    recordings, provenance, entries = Store(access, observer.note).own(resolved)
    task, recordings = _task(recordings, target)
    model = _train(study, task, own_corpus(recordings, task, provenance), folder, width, observer)
    # From the files themselves, so that `predict` on them later gives just the same.
    verdicts = [
        model.predict(*read_signal(entry.path, entry.channel, entry.sample_rate), name=entry.name, rpm=entry.rpm)
        for entry in entries
        if not entry.label or entry.domain == task.target
    ]
    model.save(folder.path)
    folder.write_verdicts(verdicts)
    return model, verdicts


def fit(
    signals: Sequence[ArrayLike],
    labels: Sequence[object],
    sample_rate: float | Sequence[float],
    *,
    target: Sequence[ArrayLike] = (),
    domains: Sequence[object] | None = None,
    rpm: float | Sequence[float] = math.nan,
    method: str | None = None,
    seeds: int = 3,
    **settings: Any,
) -> Model:
    """Fit a model to recordings in memory.

    Args:
        signals: recordings, each `[time]`, of any lengths.
        labels: each one's class, which becomes text. `None` or `""` puts it with the target.
        sample_rate: in Hz; one for all, or one for each of `signals` and then each of `target`.
        target: unlabelled recordings from the condition to adapt to.
        domains: each labelled recording's operating condition, if there are several.
        rpm: the shaft's speed, given as `sample_rate` is. The default method does better with it.
        method: by default `order_da`, or a plain classifier if there is no target.
        seeds: the size of the ensemble.
        settings: any setting, such as `steps=300`.
    """
    study, resolved = _study(method, seeds, settings)
    places = [f"signals[{n}]" for n in range(len(signals))] + [f"target[{n}]" for n in range(len(target))]
    rates, rpms = (
        np.array([given] * len(places) if np.ndim(given) == 0 else given, float) for given in (sample_rate, rpm)
    )
    domains = [ONE_DOMAIN] * len(signals) if domains is None else domains
    for name, values, count in (
        ("labels", labels, signals),
        ("domains", domains, signals),
        ("sample_rate", rates, places),
        ("rpm", rpms, places),
    ):
        if np.shape(values) != (len(count),):  # type: ignore[arg-type]
            raise InputError(f"{name} must have {len(count)} values, one for each recording")
    names = ["" if label is None else str(label) for label in (*labels, *[None] * len(target))]
    rows = zip(places, (*signals, *target), rates, rpms, names, (*domains, *[""] * len(target)), strict=True)
    recordings, problems = {}, own.class_problems(names)
    for place, signal, rate, speed, label, domain in rows:
        try:
            samples = own.single_precision(place, np.asarray(signal), rate)
            recordings[place] = Recording(place, samples, float(rate), label, str(domain), checked_rpm(speed))
        except InputError as error:
            problems.append(str(error))
    notes: list[str] = []
    task, checked = _task(own.together(recordings, resolved, problems, notes.append), None)
    corpus = own_corpus(checked, task, Provenance("arrays given to jaxfd.fit", {}, notes))
    with tempfile.TemporaryDirectory(prefix="jaxfd-") as scratch:
        return _train(study, task, corpus, RunFolder(scratch), None, Observer())

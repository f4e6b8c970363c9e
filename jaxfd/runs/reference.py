"""What a run keeps of its labelled recordings, for later verdicts to be checked against."""

import math
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxfd.datasets.recording import Corpus
from jaxfd.frontends.base import ASSUMED_RPM
from jaxfd.groups import thinned
from jaxfd.io.pieces import Resampled
from jaxfd.signal.faults import batch_size
from jaxfd.signal.rhythms import COMPARED, Traits, traits
from jaxfd.signal.stretches import stretches

KEPT_RECORDINGS, KEPT_STRETCHES = 48, 4  # of each class, and of each recording
MANY_STRETCHES = 200
PREFIX = "reference_"


# Every run on a corpus has the same ones. They are kept for as long as it is.
_MEASURED: weakref.WeakKeyDictionary[Corpus, dict[Any, dict[str, np.ndarray]]] = weakref.WeakKeyDictionary()


def measured(signal: Resampled, rpm: float, most: int = 2**62) -> Iterator[tuple[range, Traits]]:
    """The samples and the traits of each stretch. An unknown speed is taken to be a usual one."""
    rpm = ASSUMED_RPM if math.isnan(rpm) else rpm
    starts, length = stretches(len(signal), signal.wanted_rate, rpm)
    chosen, turns = thinned(starts.tolist(), most), length / signal.wanted_rate * rpm / 60
    size = batch_size(len(chosen), length) if len(chosen) > MANY_STRETCHES else 1  # or compiling costs more
    for first in range(0, len(chosen), size):
        batch = chosen[first : first + size]
        found = traits(np.stack([signal.stretch(start, length) for start in np.resize(batch, size)]), turns)
        yield from zip((range(start, min(start + length, len(signal))) for start in batch), found, strict=False)


def reference_arrays(corpus: Corpus, sources: tuple[str, ...], use_rpm: bool) -> dict[str, np.ndarray]:
    """A row for each stretch. Nobody has vouched for the target's recordings, so none of them is here."""
    known = _MEASURED.setdefault(corpus, {})
    if (sources, use_rpm) not in known:
        known[sources, use_rpm] = _measure(corpus, sources, use_rpm)
    return known[sources, use_rpm]


def _measure(corpus: Corpus, sources: tuple[str, ...], use_rpm: bool) -> dict[str, np.ndarray]:
    labelled = [recording for domain in sources for recording in corpus.of(domain) if recording.label]
    use_rpm = use_rpm and not any(math.isnan(recording.rpm) for recording in labelled)
    rows = []
    for label, name in enumerate(corpus.classes):
        of_class = [recording for recording in labelled if recording.label == name]
        for recording in thinned(of_class, KEPT_RECORDINGS):
            rate, rpm = recording.sample_rate, recording.rpm if use_rpm else math.nan
            found = measured(Resampled(recording.signal, rate, rate), rpm, KEPT_STRETCHES)
            rows += [(*one[: len(COMPARED)], label, rpm, recording.orders) for _, one in found]
    columns = dict(zip((*COMPARED, "label", "rpm", "orders"), map(np.array, zip(*rows, strict=True)), strict=True))
    halved = {name: columns[name].astype(np.float16) for name in ("rhythms", "off_shaft")}
    return {PREFIX + name: values for name, values in (columns | halved).items()}

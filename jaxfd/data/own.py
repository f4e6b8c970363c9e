"""A user's own recordings: check them all at once, and bring them to one rate."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

import numpy as np

from jaxfd.data.manifest import Entry, read_manifest
from jaxfd.data.recording import Access, Note, Part, Recording, resampled
from jaxfd.data.signals import MOST_BYTES, check_signal, read_signal
from jaxfd.data.speeds import fitted
from jaxfd.errors import InputError
from jaxfd.files import digest, file_digest
from jaxfd.settings import Settings

MOST_SAMPLES, MOST_SAMPLES_IN_ALL = 250_000_000, 1_000_000_000
MOST_PROBLEMS = 50


def refuse(problems: Sequence[str]) -> None:
    """Raise one error that lists all the problems, if there are any."""
    if problems:
        more = [f"and {len(problems) - MOST_PROBLEMS} more"] * (len(problems) > MOST_PROBLEMS)
        heading = f"{len(problems)} problem{'s' * (len(problems) > 1)} with the recordings:"
        raise InputError("\n  ".join([heading, *problems[:MOST_PROBLEMS], *more]))


def single_precision(name: str, signal: np.ndarray, rate: float) -> np.ndarray:
    """A checked signal in float32. Its offset goes first, or it could swallow the vibration's digits."""
    check_signal(name, signal, rate)
    if len(signal) > MOST_SAMPLES:
        raise InputError(f"{name} has over {MOST_SAMPLES:,} samples, the limit for training: use a part of it")
    if signal.min() == signal.max():
        raise InputError(f"{name} is flat: every sample is {signal[0]}")
    return (signal - signal.mean(dtype=np.float64)).astype(np.float32)


def together(
    recordings: dict[str, Recording], settings: Settings | None, problems: list[str], note: Note
) -> list[Recording]:
    """Check recordings, keyed by where they are listed, as a set. Returns them at the lowest of their rates:
    a band that only some recordings hold would give their class away."""
    rate = min((recording.sample_rate for recording in recordings.values()), default=0)
    kept: dict[str, Recording] = {}
    seen: dict[tuple[str, bool], str] = {}
    problems += length_problems(recordings, settings)
    for where, recording in recordings.items():
        first = seen.setdefault((recording.content(), bool(recording.label)), where)
        if recordings[first].label != recording.label:
            problems.append(f"{where}: {recording.name} is the same recording as {first}, under another label")
        elif recording.label and recordings[first].domain != recording.domain:
            problems.append(f"{where}: {recording.name} is the same recording as {first}, in another domain")
        elif recording.label and first != where:
            note(f"{recording.name} is left out: it repeats {recordings[first].name}")
        else:
            kept[where] = recording
    refuse(problems)
    if any(recording.sample_rate != rate for recording in kept.values()):
        note(f"the recordings have several sample rates, so all are brought to the lowest, {rate:g} Hz")
    return [
        dataclasses.replace(
            recording, signal=resampled(recording.signal, recording.sample_rate, rate), sample_rate=rate
        )
        for recording in kept.values()
    ]


def length_problems(recordings: dict[str, Recording], settings: Settings | None) -> list[str]:
    """With no settings, the window is not known yet."""
    if settings is None or not recordings:
        return []
    rate = min(recording.sample_rate for recording in recordings.values())
    lengths = [len(recording.signal) * rate / recording.sample_rate for recording in recordings.values()]
    window = fitted(settings, rate, [recording.rpm for recording in recordings.values()], lengths).window
    return [
        f"{where}: {recording.name} is shorter than one window ({window:,} samples at {rate:g} Hz): lower --window"
        for (where, recording), length in zip(recordings.items(), lengths, strict=True)
        if length < window
    ]


def class_problems(labels: Sequence[str]) -> list[str]:
    classes = sorted(set(labels) - {""})
    if len(classes) > 1:
        return []
    return [f"training needs two or more classes, and the sources have {'only ' + classes[0] if classes else 'none'}"]


def part(access: Access, settings: Settings | None) -> tuple[Part, list[Entry]]:
    """All of a manifest as one part, and its rows."""
    assert access.manifest is not None
    entries, problems = read_manifest(access.manifest, access.sample_rate, access.channel)
    sizes = {entry.path: entry.path.stat().st_size for entry in entries if entry.path.is_file()}
    if sum(sizes.values()) > 4 * MOST_BYTES:
        raise InputError(f"the files of {access.manifest} come to over {MOST_BYTES >> 28} GiB, the limit: list fewer")
    hashes = {path: file_digest(path) for path, size in sizes.items() if size <= MOST_BYTES}
    fingerprint = digest([problems, [(entry.name, hashes.get(entry.path), *entry[3:]) for entry in entries]])
    if not problems:
        problems += class_problems([entry.label for entry in entries])
    return Part("own", fingerprint, functools.partial(_read, entries, settings, problems)), entries


def _read(entries: list[Entry], settings: Settings | None, problems: list[str], note: Note) -> Iterator[Recording]:
    recordings, samples = {}, 0
    for entry in entries:
        try:
            signal, rate = read_signal(entry.path, entry.channel, entry.sample_rate)
            signal = single_precision(entry.name, signal, rate)
        except (InputError, OSError) as error:
            problems.append(f"{entry.where}: {error}")
            continue
        if (samples := samples + len(signal)) > MOST_SAMPLES_IN_ALL:
            raise InputError(f"the recordings come to over {MOST_SAMPLES_IN_ALL:,} samples, the limit: list fewer")
        recordings[entry.where] = Recording(
            entry.name, signal, rate, entry.label, entry.domain, entry.rpm, entry.bearing
        )
    yield from together(recordings, settings, problems, note)

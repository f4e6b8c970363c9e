"""A whole recording, and the terms in which each dataset offers its recordings to the store."""

import dataclasses
import fractions
import glob
import hashlib
import math
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from jaxfd.errors import InputError

Note = Callable[[str], None]


@dataclasses.dataclass(frozen=True, eq=False)
class Recording:
    name: str
    signal: np.ndarray  # [time], float32
    sample_rate: float
    label: str = ""  # empty if unlabelled
    domain: str = ""
    rpm: float = math.nan
    bearing: str = ""

    def content(self) -> str:
        """A hash of the samples, which finds one recording under two names."""
        return hashlib.sha256(np.ascontiguousarray(self.signal).data).hexdigest()


@dataclasses.dataclass(frozen=True)
class Part:
    """Recordings that are prepared together, such as one load or one bearing."""

    name: str
    fingerprint: str  # of everything that `read` depends on, so that a change is prepared afresh
    read: Callable[[Note], Iterable[Recording]]  # tells its argument whatever users should know about the files


@dataclasses.dataclass(frozen=True)
class Access:
    """Where recordings come from, and where they are kept."""

    raw_dir: Path | None = None  # raw files in any layout; without it they are downloaded
    manifest: Path | None = None  # a user's own recordings, in place of the built-in datasets
    mirror: str | None = None  # a base address to download from, in place of the publisher's
    data_dir: Path | None = None  # by default TFDS's own
    show_downloads: bool = False
    sample_rate: float | None = None  # in Hz, for a manifest's rows that give none
    channel: str = ""  # likewise

    def raw_files(self, suffix: str) -> list[Path]:
        if self.raw_dir is None or not self.raw_dir.is_dir():
            raise InputError(f"--raw-dir {self.raw_dir} is not a folder")
        return files_under(self.raw_dir, suffix)


def files_under(folder: Path, *suffixes: str) -> list[Path]:
    """The files at any depth that end in one of `suffixes`, in either case."""
    # Unlike `Path.rglob`, this follows linked folders and skips hidden files, such as macOS's `._105.mat`.
    found = (folder / name for name in glob.glob("**/*", root_dir=folder, recursive=True))  # noqa: PTH207
    return sorted(path for path in found if path.suffix.lower() in suffixes and path.is_file())


def rate_ratio(rate: float, wanted: float) -> fractions.Fraction:
    """`wanted / rate` in small whole numbers, to within one part in two thousand, and exactly for the usual rates."""
    if wanted < rate:
        return 1 / rate_ratio(wanted, rate)
    return fractions.Fraction(wanted / rate).limit_denominator(1000)


def resampled(signal: np.ndarray, rate: float, wanted: float) -> np.ndarray:
    """The signal at another sample rate, through an anti-aliasing filter."""
    ratio = rate_ratio(rate, wanted)
    if ratio == 1:
        return signal.astype(np.float32, copy=False)
    from scipy.signal import resample_poly  # slow to import, and seldom needed

    return resample_poly(signal, ratio.numerator, ratio.denominator, padtype="mean").astype(np.float32)

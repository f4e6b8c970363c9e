"""A trained ensemble that gives verdicts on recordings."""

import dataclasses
import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from jaxfd.data.pieces import spread_windows
from jaxfd.data.signals import check_signal, read_signal
from jaxfd.data.speeds import checked_rpm, turns_in
from jaxfd.errors import InputError
from jaxfd.evaluation.novelty import doubt
from jaxfd.evaluation.results import OK, Result
from jaxfd.evaluation.verdicts import Verdict
from jaxfd.models.network import Network
from jaxfd.training.classical import TrainedClassical
from jaxfd.training.front_end import network_input
from jaxfd.training.trained import Trained, TrainedNetwork, Weights
from jaxfd.workflows import stored
from jaxfd.workflows.folder import MODEL, RunFolder

FORMAT_VERSION = 2
MOST_WINDOWS = 4096  # of one recording; the standard error of a share is then under 1%
MOST_SAMPLES = 2**24  # in those windows together
MOST_SPEEDS, SPEED_WINDOWS = 32, 8  # tried on a recording whose speed is not given
CLOSE_SPEED = 1.1  # a speed that fits within this factor of the best one cannot be ruled out
MAJORITY = 0.5


@dataclasses.dataclass(frozen=True)
class Model:
    """One set of weights for each seed, and what is needed to use them."""

    record: Result  # of the first run: settings, classes, sample rate and the data's origin
    weights: Sequence[Weights]
    familiar: np.ndarray  # the spectrum profiles of the recordings seen in fitting
    rhythms: np.ndarray | None = None  # some of their windows in the `orders` encoding, if the model uses it

    @property
    def classes(self) -> list[str]:
        return self.record.classes

    @property
    def sample_rate(self) -> float:
        return self.record.sample_rate

    @functools.cached_property
    def members(self) -> list[Trained]:
        settings, classes = self.record.settings, len(self.classes)
        if "projection" in self.weights[0]:
            return [TrainedClassical(settings, classes, weights) for weights in self.weights]
        heads = len({name.split("/")[1] for name in self.weights[0] if name.startswith("params/classifier")})
        return [TrainedNetwork(Network(settings.static(), heads, classes), weights) for weights in self.weights]

    @property
    def uses_rpm(self) -> bool:
        return (self.record.settings.encoding, self.record.settings.speed) == ("orders", "rpm")

    def probabilities(self, signal: ArrayLike, sample_rate: float, rpm: float = math.nan) -> np.ndarray:
        """`[windows, classes]` for consecutive windows of a signal `[time]`, averaged over the seeds."""
        windows = self._windows("the signal", np.asarray(signal), sample_rate, 2**62)
        return self._by_seed(self._inputs(windows, self._likeliest_speed(windows, rpm)[0])).mean(0)

    def predict(self, signal: ArrayLike, sample_rate: float, name: str = "", rpm: float = math.nan) -> Verdict:
        """The verdict on a signal `[time]`. With no `rpm`, the speeds seen in fitting are tried."""
        signal, most = np.asarray(signal), min(MOST_WINDOWS, MOST_SAMPLES // self.record.settings.window)
        windows = self._windows(name or "the signal", signal, sample_rate, most)
        rpm, speed_doubt = self._likeliest_speed(windows, rpm)
        probs = self._by_seed(self._inputs(windows, rpm)).astype(np.float64)
        overall = probs.mean((0, 1))
        best = int(overall.argmax())
        by_window, by_seed = (float(np.mean(probs.mean(axis).argmax(1) == best)) for axis in (0, 1))
        reason = doubt(signal, windows, self.familiar) or speed_doubt
        if not reason and min(overall[best], by_window, by_seed) <= MAJORITY:
            reason = f"no majority: confidence {overall[best]:.0%}, windows {by_window:.0%}, seeds {by_seed:.0%}"
        shares = dict(zip(self.classes, overall.round(4).tolist(), strict=True))
        prediction, status = self.classes[best], f"unsure: {reason}" if reason else OK
        agreement, used = (round(by_window, 4), round(by_seed, 4)), rpm if self.uses_rpm else None
        return Verdict(name, prediction, shares[prediction], status, *agreement, len(windows), shares, used)

    def predict_file(
        self, path: Path | str, sample_rate: float | None = None, channel: str = "", rpm: float = math.nan
    ) -> Verdict:
        return self.predict(*read_signal(Path(path), channel, sample_rate), name=str(path), rpm=rpm)

    def _windows(self, name: str, signal: np.ndarray, sample_rate: float, most: int) -> np.ndarray:
        check_signal(name, signal, sample_rate)
        window = self.record.settings.window
        if self.record.settings.encoding == "orders" and len(signal) * self.sample_rate / sample_rate < window:
            window //= 2  # that encoding takes any length, and half a window still shows the rhythm
        return spread_windows(name, signal, sample_rate, self.sample_rate, window, most)

    def _inputs(self, windows: np.ndarray, rpm: float) -> np.ndarray:
        settings = dataclasses.replace(self.record.settings, window=windows.shape[1])
        turns = np.full(len(windows), turns_in(settings, self.sample_rate, rpm), np.float32)
        return network_input(settings, windows, turns)

    def _by_seed(self, inputs: np.ndarray) -> np.ndarray:
        return np.stack([member.outputs(inputs)[0] for member in self.members])

    def _likeliest_speed(self, windows: np.ndarray, rpm: float) -> tuple[float, str | None]:
        """The speed to use, and any doubt that it leaves. Only at the true one does the envelope look familiar."""
        if not math.isnan(checked_rpm(rpm)) or not self.uses_rpm:
            return float(rpm), None
        speeds, few = self.record.speeds[:MOST_SPEEDS], windows[:: -(-len(windows) // SPEED_WINDOWS)]
        inputs, rhythms = np.stack([self._inputs(few, speed) for speed in speeds]), np.float32(self.rhythms)
        distances = np.array([np.square(rows[:, None] - rhythms).sum(-1).min(1).mean() for rows in inputs])
        close = distances <= CLOSE_SPEED * distances.min()
        rivals = {self.classes[self._by_seed(rows).mean((0, 1)).argmax()] for rows in inputs[close]}
        reason = f"speed: it is {' or '.join(sorted(rivals))}, depending on the speed: give --rpm"
        return speeds[distances.argmin()], reason if len(rivals) > 1 else None

    def save(self, path: Path | str) -> None:
        """Write one file, atomically. Given a folder, or a name with no suffix, it writes `model.safetensors` there."""
        path = Path(path)
        arrays = {
            f"{seed}:{name}": array for seed, weights in enumerate(self.weights) for name, array in weights.items()
        }
        path = path / MODEL if path.is_dir() or not path.suffix else path
        metadata = {"format": str(FORMAT_VERSION), "record": self.record.to_json()}
        seen = {"familiar": self.familiar} | ({} if self.rhythms is None else {"rhythms": self.rhythms})
        stored.write_arrays(path, arrays | seen, **metadata)

    @classmethod
    def of_runs(cls, folder: RunFolder, runs: Sequence[Result]) -> Self:
        """The ensemble of the runs that ended well."""
        if not (good := [run for run in runs if run.status == OK]):
            raise InputError(
                f"no run in {folder.path} ended well: {', '.join(run.status for run in runs) or 'it is empty'}"
            )
        seen = folder.arrays(good[0], "samples")
        return cls(good[0], [folder.arrays(run, "weights") for run in good], seen["familiar"], seen.get("rhythms"))


def load(path: Path | str) -> Model:
    """A model file, the folder of a fit, one run's folder, or a study's folder if its runs differ only by seed."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist: give the --out of a fit")
    if path.is_file() or (path / MODEL).is_file():
        return _load_file(path if path.is_file() else path / MODEL)
    one_run = (path / "run.json").is_file()
    folder = RunFolder(path.resolve().parent.parent if one_run else path)
    runs = [run for run in folder.results() if not one_run or folder.place(run).name == path.resolve().name]
    if len({(run.task, run.method, run.settings) for run in runs}) > 1:
        raise InputError(f"{path} holds runs of several kinds: choose one of them, such as {folder.place(runs[-1])}")
    return Model.of_runs(folder, runs)


def _load_file(path: Path) -> Model:
    with stored.damaged(path, "run the same fit again"):
        metadata = stored.read_metadata(path)
        stored.check_format(path, int(metadata["format"]), FORMAT_VERSION)
        arrays = stored.read_arrays(path)
        seen, weights = (arrays.pop("familiar"), arrays.pop("rhythms", None)), defaultdict[int, Weights](dict)
        for key, array in arrays.items():
            seed, _, name = key.partition(":")
            weights[int(seed)][name] = array
        return Model(Result.from_json(metadata["record"]), [weights[seed] for seed in sorted(weights)], *seen)

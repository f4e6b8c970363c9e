"""A trained ensemble that gives verdicts on recordings."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from jaxfd.datasets.recording import checked_rpm
from jaxfd.diagnosis.checks import Checks
from jaxfd.diagnosis.evidence import Evidence, Speed
from jaxfd.diagnosis.sensor import sensor_doubt
from jaxfd.diagnosis.timeline import Classified, Conclusion, unchecked
from jaxfd.diagnosis.verdicts import Verdict
from jaxfd.errors import InputError
from jaxfd.frontends.base import FrontEnd
from jaxfd.frontends.catalogue import front_end_of
from jaxfd.frontends.windows import Windows
from jaxfd.io import stored
from jaxfd.io.labels import healthy_classes
from jaxfd.io.pieces import Resampled
from jaxfd.io.signals import check_signal, read_signal
from jaxfd.runs.marker import MODEL
from jaxfd.runs.migrations import FORMAT_VERSION
from jaxfd.runs.record import OK, RunRecord
from jaxfd.runs.reference import PREFIX
from jaxfd.runs.scoring import Finished
from jaxfd.runs.trained import Trained, Weights, restored
from jaxfd.signal.bearings import Bearing, as_bearing

type Orders = Sequence[float]

MOST_SPEEDS, SPEED_WINDOWS = 32, 8  # tried on a recording whose speed is not given
CLOSE_SPEED = 1.1  # a speed that fits within this factor of the best one cannot be ruled out
FAR_SPEED = 4.0  # times beyond the speeds seen in fitting
LEAST_RATE = 0.75  # of the model's
FEWEST_TURNS = 4
MAJORITY = 0.5
NO_EVIDENCE = "no evidence: this model holds nothing to check a verdict against. Fit it again, into a new folder"


@dataclasses.dataclass(frozen=True)
class Model:
    """One set of weights for each seed, and what is needed to use them."""

    record: RunRecord  # of the first run: settings, classes, sample rate and the data's origin
    weights: Sequence[Weights]
    reference: dict[str, np.ndarray]  # what verdicts are checked against

    @property
    def classes(self) -> list[str]:
        """In the order of the probabilities."""
        return self.record.classes

    @property
    def sample_rate(self) -> float:
        return self.record.sample_rate

    @functools.cached_property
    def front_end(self) -> FrontEnd:
        return front_end_of(self.record.resolved)

    @functools.cached_property
    def members(self) -> list[Trained]:
        return [restored(self.record, weights) for weights in self.weights]

    @property
    def uses_rpm(self) -> bool:
        return self.front_end.uses_rpm

    @property
    def uses_geometry(self) -> bool:
        return self.front_end.reads_geometry

    @property
    def healthy_class(self) -> str | None:
        named = healthy_classes(self.classes, self.record.split_options.healthy)
        return named[0] if len(named) == 1 else None

    @property
    def usual_bearing(self) -> Bearing | None:
        """The target's, for a model that uses geometry."""
        return Bearing.of_orders(self.record.orders) if self.uses_geometry else None

    @functools.cached_property
    def checks(self) -> Checks | None:
        """Models of formats 1 and 2 have none."""
        healthy = None if self.healthy_class is None else self.classes.index(self.healthy_class)
        return Checks(self.reference, self.classes, healthy) if f"{PREFIX}label" in self.reference else None

    def about(self) -> list[str]:
        """For a report."""
        return [
            f"A model of {len(self.weights)} seed(s) learned {', '.join(self.classes)} from {self.record.origin}.",
            "It names a class only if a labelled recording supports that. Unsure does not mean healthy.",
        ]

    def probabilities(
        self, signal: ArrayLike, sample_rate: float, rpm: float = math.nan, bearing: Bearing | str | None = None
    ) -> np.ndarray:
        """`[windows, classes]` for consecutive windows of a signal `[time]`, averaged over the seeds.

        They are the network's alone. Only `predict` checks them against the labelled recordings.
        """
        resampled, window = self._resampled("the signal", np.asarray(signal), sample_rate)
        orders = self.fault_orders(bearing)
        rpm = self._likeliest_speed(resampled, window, rpm, orders)[0]
        return self._classified(resampled, window, rpm, orders, to_the_end=False).probs.mean(0)

    def predict(
        self,
        signal: ArrayLike,
        sample_rate: float,
        name: str = "",
        rpm: float = math.nan,
        bearing: Bearing | str | None = None,
    ) -> Verdict:
        """The verdict on all of a signal `[time]`. With no `rpm`, the speeds seen in fitting are tried.

        A model that was fitted with its bearings' geometry takes a `bearing`, which is by default the target's.
        """
        resampled, window = self._resampled(name or "the signal", np.asarray(signal), sample_rate)
        orders = self.fault_orders(bearing)
        used, speed_doubt = self._likeliest_speed(resampled, window, rpm, orders)
        windows = self._classified(resampled, window, used, orders, to_the_end=True)
        if self.checks is None:
            found = unchecked(windows, NO_EVIDENCE)
        elif doubt := sensor_doubt(resampled.signal) or self._listing_doubt(resampled, rpm):
            found = unchecked(windows, doubt)
        else:
            found = self.checks.conclusion(
                resampled, windows, self._speed(self.checks.evidence, rpm, used), orders, rpm
            )
        return self._verdict(name, windows, found._replace(doubt=found.doubt or speed_doubt), used)

    def predict_file(
        self,
        path: Path | str,
        sample_rate: float | None = None,
        channel: str = "",
        rpm: float = math.nan,
        bearing: Bearing | str | None = None,
    ) -> Verdict:
        """The verdict on one channel of a file, which is read as by `read_signal`."""
        return self.predict(*read_signal(path, channel, sample_rate), name=str(path), rpm=rpm, bearing=bearing)

    def fault_orders(self, bearing: Bearing | str | None) -> tuple[float, ...]:
        """Those that the front end is to be given; none if it takes none."""
        kind = as_bearing(bearing) or self.usual_bearing
        return kind.orders if kind and self.uses_geometry else ()

    def _verdict(self, name: str, windows: Classified, found: Conclusion, rpm: float) -> Verdict:
        probs = windows.probs[:, found.windows].astype(np.float64)
        overall = probs.mean((0, 1))
        by_window, by_seed = (float(np.mean(probs.mean(axis).argmax(1) == found.chosen)) for axis in (0, 1))
        majority = min(overall[found.chosen], by_window, by_seed) > MAJORITY
        split = f"no majority: confidence {overall[found.chosen]:.0%}, windows {by_window:.0%}, seeds {by_seed:.0%}"
        shares = dict(zip(self.classes, overall.round(4).tolist(), strict=True))
        verdict = Verdict(
            path=name,
            prediction=self.classes[found.chosen],
            confidence=shares[self.classes[found.chosen]],
            status=OK,
            window_agreement=round(by_window, 4),
            seed_agreement=round(by_seed, 4),
            windows=len(windows.starts),
            probabilities=shares,
            rpm=rpm if self.uses_rpm else None,
            when=found.when,
        )
        return verdict.doubted(found.doubt or ("" if majority else split))

    def _resampled(self, name: str, signal: np.ndarray, sample_rate: float) -> tuple[Resampled, int]:
        """The signal at the model's rate, and the window that it has room for."""
        check_signal(name, signal, sample_rate)
        resampled, window = Resampled(signal, sample_rate, self.sample_rate), self.front_end.window
        if len(resampled) < self.front_end.shortest_window:
            raise InputError(f"{name} is shorter than one window ({window:,} samples at {self.sample_rate:g} Hz)")
        while window > len(resampled):
            window //= 2
        return resampled, window

    def _classified(self, signal: Resampled, window: int, rpm: float, orders: Orders, to_the_end: bool) -> Classified:
        blocks = [self._by_seed(self._inputs(block, rpm, orders)) for block in signal.windows(window, to_the_end)]
        probs = np.concatenate(blocks, axis=1)
        starts = np.minimum(window * np.arange(probs.shape[1]), len(signal) - window)
        return Classified(probs, starts, window, self.sample_rate)

    def _inputs(self, windows: np.ndarray, rpm: float, orders: Orders) -> np.ndarray:
        return self.front_end.rows(Windows.of(windows, self.sample_rate, rpm, orders=orders))

    def _by_seed(self, inputs: np.ndarray) -> np.ndarray:
        return np.stack([member.outputs(inputs)[0] for member in self.members])

    def _listing_doubt(self, signal: Resampled, rpm: float) -> str:
        """What is wrong with the rate or the speed that the recording came with."""
        speeds = self.record.speeds
        if signal.rate < LEAST_RATE * self.sample_rate:
            return f"rate: it is sampled at {signal.rate:g} Hz, and the model at {self.sample_rate:g}. Record it faster"
        if speeds and (rpm * FAR_SPEED < min(speeds) or rpm > FAR_SPEED * max(speeds)):
            seen = f"{min(speeds):g} to {max(speeds):g}"
            return f"speed: {rpm:g} rpm is far from the {seen} seen in fitting. Check that it is in rpm, not in hertz"
        turns = len(signal) / self.sample_rate * (min(speeds, default=rpm) if math.isnan(rpm) else rpm) / 60
        if turns < FEWEST_TURNS:
            return f"short: it lasts {turns:.1f} shaft turns, too few to show a rhythm. Record 12 or more"
        return ""

    def _speed(self, evidence: Evidence, given: float, used: float) -> Speed:
        """A speed that is not given may be any of those seen in fitting; if some of those are unknown, any at all."""
        if not evidence.knows_speeds:
            return Speed(math.nan, ())
        if not math.isnan(given):
            return Speed(float(given))
        speeds = np.array(self.record.speeds[:MOST_SPEEDS])
        rpm = used if self.uses_rpm else float(speeds[0] if len(speeds) else np.median(evidence.rpms))
        return Speed(rpm, (speeds / rpm).tolist())

    def _likeliest_speed(self, signal: Resampled, window: int, rpm: float, orders: Orders) -> tuple[float, str]:
        """The speed to use, and any doubt that it leaves. Only at the true one does the envelope look familiar."""
        if not math.isnan(checked_rpm(rpm)) or not self.uses_rpm:
            return float(rpm), ""
        speeds, count = self.record.speeds[:MOST_SPEEDS], len(signal) // window
        few = np.stack([signal.piece(window * row, window) for row in range(0, count, -(-count // SPEED_WINDOWS))])
        inputs = np.stack([self._inputs(few, speed, orders) for speed in speeds])
        seen = np.float32(self.reference[f"{PREFIX}rows"])
        distances = np.array([np.square(rows[:, None] - seen).sum(-1).min(1).mean() for rows in inputs])
        close = distances <= CLOSE_SPEED * distances.min()
        rivals = {self.classes[self._by_seed(rows).mean((0, 1)).argmax()] for rows in inputs[close]}
        reason = f"speed: it is {' or '.join(sorted(rivals))}, depending on the speed: give its rpm"
        return speeds[distances.argmin()], reason if len(rivals) > 1 else ""

    def save(self, path: Path | str) -> None:
        """Write one file, atomically. Given a folder, or a name with no suffix, it writes `model.safetensors` there."""
        path = Path(path)
        arrays = {
            f"{seed}:{name}": array for seed, weights in enumerate(self.weights) for name, array in weights.items()
        }
        path = path / MODEL if path.is_dir() or not path.suffix else path
        metadata = {"format": str(FORMAT_VERSION), "record": self.record.to_json()}
        stored.write_arrays(path, arrays | self.reference, **metadata)

    @classmethod
    def of(cls, runs: Sequence[Finished]) -> Self:
        """The ensemble of runs that ended well."""
        reference = {name: array for name, array in runs[0].samples.items() if name.startswith(PREFIX)}
        return cls(runs[0].record, [run.weights for run in runs], reference)

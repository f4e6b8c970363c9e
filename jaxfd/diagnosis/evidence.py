"""Check a class against the labelled recordings, by traits that no training or adaptation has touched.

A labelled stretch vouches for a new one in one of two ways: they share a deep rhythm, or they are alike in spectrum
and neither has a deep rhythm that the other lacks. Only the second can vouch for the healthy class.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from jaxfd.frontends.base import ASSUMED_RPM
from jaxfd.runs.reference import PREFIX
from jaxfd.signal.rhythms import COMPARED, DEEP, FAINT, LOWEST_STRIKE_ORDER, ORDERS, STEP, TOLERANCE, Traits

LACKING = 0.5  # a rhythm under this share of another's depth is lacking
ALIKE_DB, CLEARLY_NEARER = 5.0, 1.25  # between spectra
DB_FOR_AN_OCTAVE = 1.5  # of speed, or for more
SPECTRUM_FLOOR = 1e-4  # of a band's share; what is quieter is sensor noise, and differs freely
WHITE_DB = 1.0
LOUDER, QUIETER, MORE_IMPULSIVE, LESS_STEADY = 3.0, 5.0, 2.0, 2.0  # times the labelled recordings'

_STRIKES = ORDERS >= LOWEST_STRIKE_ORDER


class Finding(NamedTuple):
    """What the labelled recordings say to one class, on one stretch."""

    doubt: str = ""  # empty if one of them vouches for it
    by_rhythm: bool = False  # whether a deep rhythm is what vouches, or what objects


class Speed(NamedTuple):
    rpm: float  # at which the stretch was measured; NaN if no speed is known
    ratios: Sequence[float] = (1.0,)  # what the true speed may be, over that; empty if it may be anything


def place_of(order: float) -> int:
    return int(np.clip(round(np.log(order / ORDERS[0]) / STEP), 0, len(ORDERS) - 1))


def widened(depths: np.ndarray) -> np.ndarray:
    return maximum_filter1d(np.asarray(depths, np.float32), 2 * round(TOLERANCE / STEP) + 1, axis=-1)


def scaled(depths: np.ndarray, ratio: float) -> np.ndarray:
    """The same rhythms, at `ratio` times their orders."""
    return np.interp(ORDERS / ratio, ORDERS, depths, 0, 0)


def background(rhythms: np.ndarray, rpms: np.ndarray, rpm: float) -> np.ndarray:
    """A healthy machine's rhythms at a speed, whether they keep their order, as a gear's do, or their frequency."""
    nearby = widened(rhythms)
    at_their_frequency = map(scaled, nearby, np.nan_to_num(rpms / rpm, nan=1), strict=True)
    return np.max([np.zeros(len(ORDERS)), *nearby, *at_their_frequency], axis=0)


def _decibels(shape: np.ndarray) -> np.ndarray:
    return 10 * np.log10(shape + SPECTRUM_FLOOR)


def shape_distances(shapes: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """In dB, from each of `shapes[rows, bands]`."""
    return np.sqrt(np.square(_decibels(shapes) - _decibels(shape)).mean(1))


class Evidence:
    """The labelled stretches of a fit. `healthy` is None if no class is known to be the healthy one."""

    def __init__(self, arrays: Mapping[str, np.ndarray], classes: Sequence[str], healthy: int | None) -> None:
        self.classes, self.healthy = classes, healthy
        self.labels, self.rpms = arrays[f"{PREFIX}label"], arrays[f"{PREFIX}rpm"]
        self.known = Traits(*(arrays[PREFIX + name].astype(np.float32) for name in COMPARED))
        self.nearby, self.spectra = widened(self.known.rhythms), _decibels(self.known.shape)
        self._backgrounds: dict[float, np.ndarray] = {}
        strikes = np.array([self._strikes(*row) for row in zip(self.known.off_shaft, self.rpms, strict=True)])
        self.main, self.depth = strikes.argmax(1), strikes.max(1)  # each one's deepest rhythm

    @property
    def knows_speeds(self) -> bool:
        return not np.isnan(self.rpms).any()

    def class_orders(self) -> dict[str, float]:
        """The order of each class's deep rhythm. Classes that share one are named together."""
        found: dict[int, list[str]] = {}
        for label in np.unique(self.labels[deep := self.depth >= DEEP]) if self.knows_speeds else ():
            place = int(np.median(self.main[deep & (self.labels == label)]))
            same = next((other for other in found if abs(other - place) * STEP <= TOLERANCE), place)
            found.setdefault(same, []).append(self.classes[label])
        return {", ".join(names): float(ORDERS[place]) for place, names in found.items()}

    def _background(self, rpm: float) -> np.ndarray:
        if (key := float(np.nan_to_num(rpm))) not in self._backgrounds:
            healthy = self.labels == self.healthy
            self._backgrounds[key] = background(self.known.rhythms[healthy], self.rpms[healthy], rpm)
        return self._backgrounds[key]

    def _strikes(self, off_shaft: np.ndarray, rpm: float) -> np.ndarray:
        """The depth of each rhythm that could be a defect's, and that the healthy machine lacks."""
        return np.where(_STRIKES & (LACKING * off_shaft > self._background(rpm)), off_shaft, 0)

    def finding(self, new: Traits, chosen: int, speed: Speed) -> Finding:
        if chosen not in self.labels:
            return Finding(f"unfamiliar: no labelled {self.classes[chosen]} is from this type of bearing. Inspect it")
        strikes = self._strikes(new.off_shaft, speed.rpm)
        distances = shape_distances(self.known.shape, new.shape)
        if strikes.max() >= DEEP and chosen != self.healthy:
            return Finding(self._doubt_by_rhythm(new, strikes, distances, chosen, speed), by_rhythm=True)
        own = self.labels == chosen
        least = FAINT if self.healthy in (chosen, None) else DEEP
        foreign = np.where(LACKING * strikes > self.nearby[own].max(0), strikes, 0)
        if foreign.max() >= least:
            return Finding(self._foreign_rhythm(foreign, chosen, speed), by_rhythm=True)
        return Finding(self._doubt_by_likeness(new, distances, chosen, speed))

    def _sharing(self, strikes: np.ndarray, ratios: Sequence[float]) -> np.ndarray:
        """Which labelled stretches have this one's deepest rhythm as theirs, or nearly."""
        deep = self.depth >= DEEP
        if not ratios:
            return deep
        shared = np.zeros(len(deep), bool)
        for moved in (scaled(strikes, 1 / ratio) for ratio in ratios):
            has_theirs = widened(moved)[self.main] >= LACKING * moved.max()
            shared |= deep & has_theirs & (self.nearby[:, moved.argmax()] >= LACKING * self.depth)
        return shared

    def _names(self, stretches: np.ndarray) -> str:
        return " and ".join(self.classes[label] for label in np.unique(self.labels[stretches]))

    def _line(self, place: int, speed: Speed) -> str:
        if np.isnan(speed.rpm):
            return f"a line at {ORDERS[place] * ASSUMED_RPM / 60:.0f} Hz"
        return f"a line at {ORDERS[place]:.2f} orders"

    def _foreign_rhythm(self, strikes: np.ndarray, chosen: int, speed: Speed) -> str:
        line, sharing = self._line(int(strikes.argmax()), speed), self._sharing(strikes, [1.0])
        if (others := sharing & (self.labels != chosen)).any():
            return f"rhythm: {line}, which {self._names(others)} has and {self.classes[chosen]} lacks. Inspect it"
        return f"rhythm: {line} that no class has. Check its rpm; if that is right, inspect it for a new kind of fault"

    def _doubt_by_rhythm(
        self, new: Traits, strikes: np.ndarray, distances: np.ndarray, chosen: int, speed: Speed
    ) -> str:
        own, sharing, name = self.labels == chosen, self._sharing(strikes, speed.ratios), self.classes[chosen]
        if not (sharing & own).any():
            alike = LACKING * strikes.max() <= self.nearby[own, strikes.argmax()].max()  # just under deep, there
            if alike and not self._doubt_by_likeness(new, distances, chosen, speed):
                return ""
            return self._foreign_rhythm(strikes, chosen, speed)
        fitting = [ratio for ratio in speed.ratios if (self._sharing(strikes, [ratio]) & own).any()]
        doubts = [
            self._second_fault(scaled(strikes, 1 / ratio), own, speed)
            or self._wrong_speed(scaled(new.rhythms, 1 / ratio), own, ratio * speed.rpm)
            for ratio in fitting
        ]
        if doubts and all(doubts):
            return doubts[0]
        # A rhythm that several classes share, such as sizes of one fault, cannot choose among them.
        rivals, distance = sharing & ~own, distances[sharing & own].min()
        if rivals.any() and distance > distances[rivals].min():
            nearest = self.classes[self.labels[rivals][distances[rivals].argmin()]]
            remedy = "Label a recording at this condition" if len(speed.ratios) == 1 else "Give its rpm"
            return f"ambiguous: its rhythm fits {name} and {nearest}, and its spectrum is nearer {nearest}. {remedy}"
        if not speed.ratios and distance > ALIKE_DB:
            return f"{self._unfamiliar(distance, chosen)}, and give every recording's rpm"
        return ""

    def _second_fault(self, strikes: np.ndarray, own: np.ndarray, speed: Speed) -> str:
        depths = widened(strikes)[self.main]
        lacked = LACKING * depths > self.nearby[own].max(0)[self.main]
        if not (others := ~own & (self.depth >= DEEP) & (depths >= FAINT) & lacked).any():
            return ""
        line = self._line(int(np.median(self.main[others])), speed)
        return f"two faults: beside {self._names(own)}'s, {line} that {self._names(others)} has. Inspect it for both"

    def _wrong_speed(self, rhythms: np.ndarray, own: np.ndarray, rpm: float) -> str:
        """At a wrong speed one fault's rhythm can pass for another's. The shaft's own lines then give it away."""
        seen, shaft, deep = widened(rhythms), place_of(1), self.depth >= DEEP
        order = ORDERS[int(np.median(self.main[own & deep]))]
        for ratio in order / ORDERS[np.unique(self.main[~own & deep])]:
            if abs(np.log(ratio)) > 0.1 and seen[place_of(ratio)] >= max(FAINT, seen[shaft] / LACKING):
                return f"speed: the shaft's lines are at {ratio * rpm:.0f} rpm, not {rpm:.0f}. Check its rpm"
        if (usual := self.nearby[own & deep, shaft].min()) >= FAINT and seen[shaft] < usual / 4:
            return f"speed: it lacks the shaft's lines that {self._names(own)} has at {rpm:.0f} rpm. Check its rpm"
        return ""

    def _radius(self, speed: Speed) -> np.ndarray:
        """For each labelled stretch, in dB. Tones move and rolling noise fades as the speed changes."""
        octaves = np.nan_to_num(np.abs(np.log2(speed.rpm / self.rpms)))
        return ALIKE_DB + DB_FOR_AN_OCTAVE * np.minimum(octaves, 1)

    def _unfamiliar(self, distance: float, chosen: int) -> str:
        return (
            f"unfamiliar: its spectrum is {distance:.1f} dB from the nearest labelled {self.classes[chosen]}. "
            "Fit with labelled recordings from this machine"
        )

    def _doubt_by_likeness(self, new: Traits, distances: np.ndarray, chosen: int, speed: Speed) -> str:
        own, name = self.labels == chosen, self.classes[chosen]
        if _decibels(new.shape).std() < WHITE_DB < LACKING * self.spectra.std(1).min():
            return "plain noise: the spectrum is flat. Check the sensor"
        vouching = own & ((self.depth < DEEP) | (widened(new.off_shaft)[self.main] >= LACKING * self.depth))
        if not vouching.any():
            line = self._line(int(np.median(self.main[own])), speed)
            return f"rhythm: {name} has {line}, and this has none. Check its rpm, and record it again"
        distance, rival = distances[vouching].min(), np.where(own, np.inf, distances).argmin()
        alike = distances <= self._radius(speed)
        if not (alike & vouching).any():
            return self._unfamiliar(distance, chosen)
        if CLEARLY_NEARER * distance > distances[rival]:
            other = self.classes[self.labels[rival]]
            return f"ambiguous: its spectrum is about as near {other} as {name}. Label a recording at this condition"
        if self.healthy not in (chosen, None):
            return ""
        return self._unlike_health(new, own & alike, speed)

    def _unlike_health(self, new: Traits, alike: np.ndarray, speed: Speed) -> str:
        """What a fault may change though it shows no line, and leaves the spectrum's shape alone."""
        name, faster = self._names(alike), np.nan_to_num(speed.rpm / self.rpms[alike], nan=1)
        louder = new.level / self.known.level[alike]
        # Vibration grows with speed, at most as its square.
        if (louder / np.maximum(faster, 1) ** 2).min() > LOUDER or (
            louder / np.minimum(faster, 1) ** 2
        ).max() < 1 / QUIETER:
            return f"level: it is {np.median(louder):.2g} times as loud as {name}. Check its units, or inspect it"
        if new.impulsiveness > MORE_IMPULSIVE * self.known.impulsiveness[alike].max():
            return f"impacts: it has bursts that no labelled {name} has. Inspect it"
        if new.unsteadiness > LESS_STEADY * self.known.unsteadiness[alike].max():
            return f"changes: its level jumps, as that of no labelled {name} does. Record it again"
        in_step = np.where(LACKING * new.rhythms > self.nearby[alike].max(0), new.rhythms, 0)
        in_step = np.where(LACKING * in_step > self._background(speed.rpm), in_step, 0)
        if in_step.max() >= DEEP / LACKING:
            return f"rhythm: {self._line(int(in_step.argmax()), speed)} that no labelled {name} has. Inspect it"
        return ""

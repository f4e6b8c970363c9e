"""Carry a model from one machine to another, by what the bearings' geometry lets them share: their fault lines."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxfd.datasets.recording import Recording
from jaxfd.diagnosis.baseline import Profile, change
from jaxfd.diagnosis.evidence import ALIKE_DB, shape_distances
from jaxfd.diagnosis.judgement import PARTS, Judgement, judged
from jaxfd.diagnosis.timeline import Classified, Conclusion, unchecked
from jaxfd.errors import InputError, Note
from jaxfd.groups import thinned
from jaxfd.io.pieces import Resampled
from jaxfd.runs.reference import KEPT_RECORDINGS
from jaxfd.runs.survey import Survey, survey
from jaxfd.signal.bearings import Bearing
from jaxfd.signal.envelopes import SHAPE_BANDS
from jaxfd.signal.faults import FAULTS
from jaxfd.signal.rhythms import TOLERANCE

PREFIX, PEERS = "geometry_", "peers_"
LOUDER_DB, RINGING_DB = 20.0, 6.0  # over a peer: in any band; and in one band, against the middle one
FAMILIAR_SHARE = 0.25  # of the target's recordings, at least, are like a labelled one if it is the same machine
OVERRULED = ("rhythm", "unfamiliar", "ambiguous", "speed")  # the doubts that come of judging another bearing


class Carried(NamedTuple):
    recordings: list[Recording]
    elsewhere: bool  # whether the target is another machine
    arrays: dict[str, np.ndarray]  # for `Geometry`


def same_bearing(orders: np.ndarray, other: Sequence[float]) -> np.ndarray:
    ratios = orders / np.array(other)
    apart = np.abs(np.log(ratios))
    return (apart <= TOLERANCE / 2).all(-1)


def _shape(one: Survey) -> np.ndarray:
    bands = np.array([part.mean() for part in np.array_split(np.repeat(one.signs.density, 4), SHAPE_BANDS)])
    return bands / bands.sum()


def carried(
    labelled: list[Recording], target: list[Recording], classes: Sequence[str], healthy: Sequence[str], note: Note
) -> Carried:
    """What a fit's recordings show at their own bearings' fault orders. `healthy` are the classes that are so named."""

    def surveys(recordings: list[Recording]) -> list[Survey]:
        return [
            survey(Resampled(r.signal, r.sample_rate, r.sample_rate), r.rpm, Bearing.of_orders(r.orders))
            for r in recordings
        ]

    known, new = surveys(labelled), surveys(thinned(target, KEPT_RECORDINGS))
    named = np.array([one.signs.strengths >= 1 for one in known])
    shapes, orders = np.array([_shape(one) for one in known]), np.array([r.orders for r in labelled])
    familiar = [
        (same_bearing(orders, one.bearing.orders) & (shape_distances(shapes, _shape(one)) <= ALIKE_DB)).any()
        for one in new
    ]
    labels = np.array([classes.index(recording.label) for recording in labelled])
    arrays = {"named": named, "label": labels, "shape": shapes}
    arrays = {PREFIX + name: values for name, values in arrays.items()}
    shared = {r.bearing for r in labelled} & {r.bearing for r in target} - {""}
    if not (elsewhere := bool(new) and not shared and bool(np.mean(familiar) < FAMILIAR_SHARE)):
        return Carried(labelled + target, elsewhere, arrays)

    teaching = [
        dataclasses.replace(r, teaches=r.label in healthy or bool(has.any()))
        for r, has in zip(labelled, named, strict=True)
    ]
    if len({recording.label for recording in teaching if recording.teaches}) < 2:
        raise InputError(
            "the target is another machine, and too few labelled classes show a fault line to carry over to it. "
            "Check the rpm and the fault orders, name the `healthy` class, or use jaxfd diagnose"
        )
    lineless = sum(not recording.teaches for recording in teaching)
    note(
        "the target is another machine, so only fault lines carry over to it"
        + (f", and {lineless} labelled recording(s) with none teach nothing" if lineless else "")
    )
    if peers := [one for one in new if not (found := judged(one)).faults and not found.doubt]:
        arrays |= {PREFIX + PEERS + name: values for name, values in Profile.stacked(peers)._asdict().items()}
    return Carried(teaching + target, elsewhere, arrays)


class Geometry:
    """Checks a verdict against the faults that the labelled recordings show at their own bearings' orders."""

    def __init__(self, arrays: Mapping[str, np.ndarray], classes: Sequence[str], healthy: int | None) -> None:
        self.classes, self.healthy = classes, healthy
        self.named, self.labels, self.shapes = (arrays[PREFIX + name] for name in ("named", "label", "shape"))
        names = [PREFIX + PEERS + name for name in Profile._fields]
        self.peers = Profile(*(arrays[name] for name in names)) if names[0] in arrays else None
        """The other machine's recordings that have no fault line. Nobody has vouched for them."""

    def checked(self, usual: Conclusion, windows: Classified, new: Survey) -> Conclusion:
        """`usual` rests on the labelled recordings of this type of bearing alone."""
        found = judged(new)
        if not usual.doubt:
            return usual._replace(doubt=self._contradiction(found, usual.chosen))
        if usual.doubt.partition(":")[0] not in OVERRULED:
            return usual
        if found.faults:
            return self._by_faults(windows, new, found)
        plain = unchecked(windows, found.doubt)
        if self.peers is None or plain.chosen != self.healthy:
            return usual
        return plain._replace(doubt=found.doubt or self._unlike_health(new))

    def _owners(self, found: Judgement) -> np.ndarray:
        return np.unique(self.labels[(self.named == np.isin(FAULTS, found.faults)).all(1)])

    def _contradiction(self, found: Judgement, chosen: int) -> str:
        own = self.named[self.labels == chosen].any(0)
        if lacked := [fault for fault in found.faults if not own[FAULTS.index(fault)]]:
            return f"rhythm: it has the line of {PARTS[lacked[0]]}, which {self.classes[chosen]} lacks. Inspect it"
        return ""

    def _by_faults(self, windows: Classified, new: Survey, found: Judgement) -> Conclusion:
        showing = np.zeros(len(windows.starts), bool)
        for span in found.spans:
            showing[windows.within(span)] = True
        chosen, owners = int(windows.probs[:, showing].mean((0, 1)).argmax()), self._owners(found)
        seen = f"it has the line of {' and '.join(PARTS[fault] for fault in found.faults)}"
        if chosen not in owners or chosen == self.healthy:
            lacking = f"{self.classes[chosen]} lacks" if len(owners) else "no class has"
            doubt = f"rhythm: {seen}, which {lacking}. Inspect it"
        elif len(owners) > 1:
            doubt = f"ambiguous: {seen}, as {' and '.join(self.classes[n] for n in owners)} have. Inspect it"
        else:
            doubt = found.doubt
        return Conclusion(chosen, showing, doubt, found.when)

    def _unlike_health(self, new: Survey) -> str:
        """Some faults show no line. They are told by being like a labelled one, or louder than the machine can be."""
        assert self.peers is not None
        distances = shape_distances(self.shapes, _shape(new))
        if distances.min() <= ALIKE_DB and (label := self.labels[distances.argmin()]) != self.healthy:
            return (
                f"ambiguous: it has no fault line, but its spectrum is like that of {self.classes[label]}. Inspect it"
            )
        profile = Profile.of(new)
        each = [change(profile, Profile(*(part[[row]] for part in self.peers))) for row in range(len(self.peers.rpm))]
        for rises in (one.rises for one in each if len(one.rises)):
            if rises.max() >= LOUDER_DB or (rises.max() - max(np.median(rises), 0)) >= RINGING_DB:
                return (
                    f"level: it has no fault line, but one band is {rises.max():.0f} dB louder than in another of this "
                    "machine's recordings. Inspect it"
                )
        if all(one.fallen for one in each):
            return f"level: it is {each[0].fallen} than this machine's other recordings. Check that it was running"
        return ""

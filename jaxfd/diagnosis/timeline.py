"""From the classes of a recording's windows, and the evidence in each of its stretches, to one conclusion."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from jaxfd.diagnosis.evidence import Evidence, Finding, Speed
from jaxfd.signal.rhythms import Traits

BRIEF_SECONDS, BRIEF_SHARE = 1.0, 0.1  # the windows alone are trusted to raise a doubt over the shorter of these
MOST_SPANS = 4  # that are spelled out


class Classified(NamedTuple):
    """A recording's windows."""

    probs: np.ndarray  # [seeds, windows, classes]
    starts: np.ndarray  # [windows], in samples
    length: int
    sample_rate: float

    def within(self, span: range) -> slice:
        """Those that are centred in a span, or else the nearest."""
        first, last = np.searchsorted(self.starts + self.length // 2, [span.start, span.stop]).tolist()
        return slice(first := min(first, len(self.starts) - 1), max(last, first + 1))


class Conclusion(NamedTuple):
    chosen: int
    windows: np.ndarray  # [windows], whether it rests on each
    doubt: str = ""
    when: str = ""  # empty if it holds throughout


def unchecked(windows: Classified, doubt: str) -> Conclusion:
    """The network's own answer for the whole recording."""
    return Conclusion(int(windows.probs.mean((0, 1)).argmax()), np.ones(len(windows.starts), bool), doubt)


class _Stretch(NamedTuple):
    span: range
    traits: Traits
    chosen: int
    finding: Finding


def spans_text(spans: Iterable[range], sample_rate: float) -> str:
    """Spans of samples, in rising order, as seconds from the start. Those that touch are joined."""
    joined: list[list[int]] = []
    for span in spans:
        if joined and span.start <= joined[-1][1]:
            joined[-1][1] = span.stop
        else:
            joined.append([span.start, span.stop])
    texts = [f"{start / sample_rate:.1f}-{stop / sample_rate:.1f} s" for start, stop in joined]
    more = f" and {len(texts) - MOST_SPANS} more" if len(texts) > MOST_SPANS else ""
    return ", ".join(texts[:MOST_SPANS]) + more


class Timeline:
    def __init__(
        self, windows: Classified, measured: Iterable[tuple[range, Traits]], evidence: Evidence, speed: Speed
    ) -> None:
        self.windows, self.evidence, self.speed, self.probs = windows, evidence, speed, windows.probs.mean(0)
        self.stretches = []
        for span, traits in measured:
            chosen = int(self.probs[windows.within(span)].mean(0).argmax())
            self.stretches.append(_Stretch(span, traits, chosen, evidence.finding(traits, chosen, speed)))

    def conclusion(self) -> Conclusion:
        """A fault anywhere is reported. Healthy must hold everywhere."""
        suspect = [stretch for stretch in self.stretches if stretch.chosen != self.evidence.healthy]
        if faulty := [stretch for stretch in suspect if not stretch.finding.doubt]:
            return self._of_faults(faulty)
        if doubted := [stretch for stretch in self.stretches if stretch.finding.doubt]:
            worst = max(doubted, key=lambda one: (one.finding.by_rhythm, one.chosen != self.evidence.healthy))
            kind = worst.finding.doubt.partition(":")[0]
            return self._on(
                [one for one in doubted if one.finding.doubt.startswith(kind)], worst.chosen, worst.finding.doubt
            )
        return self._unless_briefly_otherwise(self._on(self.stretches, self.stretches[0].chosen))

    def _on(self, stretches: Sequence[_Stretch], chosen: int, doubt: str = "") -> Conclusion:
        windows = np.zeros(len(self.probs), bool)
        for stretch in stretches:
            windows[self.windows.within(stretch.span)] = True
        return Conclusion(chosen, windows, doubt, self._when(stretches) if len(stretches) < len(self.stretches) else "")

    def _when(self, stretches: Iterable[_Stretch]) -> str:
        return spans_text((stretch.span for stretch in stretches), self.windows.sample_rate)

    def _of_faults(self, faulty: Sequence[_Stretch]) -> Conclusion:
        names, classes = self.evidence.classes, dict.fromkeys(stretch.chosen for stretch in faulty)
        by_class = {label: [stretch for stretch in faulty if stretch.chosen == label] for label in classes}
        chosen = max(
            by_class, key=lambda label: (any(one.finding.by_rhythm for one in by_class[label]), len(by_class[label]))
        )
        if len(by_class) > 1:
            parts = "; ".join(f"{names[label]} at {self._when(own)}" for label, own in by_class.items())
            return self._on(by_class[chosen], chosen, f"changes: it is {parts}. Inspect it")
        for stretch in self.stretches:
            # Where the fault starts or stops, the network may not see it, but its rhythm must be the only one.
            finding = (
                stretch.finding
                if stretch.chosen == chosen
                else self.evidence.finding(stretch.traits, chosen, self.speed)
            )
            if finding.doubt and finding.by_rhythm:
                return self._on([stretch], chosen, finding.doubt)
        if any(stretch.finding.by_rhythm for stretch in faulty):
            return self._on(faulty, chosen)
        if 2 * len(faulty) <= len(self.stretches):
            return self._on(faulty, chosen, f"changes: only a part of it is like {names[chosen]}. Record it again")
        if self.evidence.healthy is None:  # so this class may be the healthy one
            doubts = [stretch for stretch in self.stretches if stretch.finding.doubt]
            if doubts:
                return self._on(doubts, chosen, doubts[0].finding.doubt)
            return self._unless_briefly_otherwise(self._on(faulty, chosen))
        return self._on(faulty, chosen)

    def _unless_briefly_otherwise(self, conclusion: Conclusion) -> Conclusion:
        """Look for a change that is too brief to move a whole stretch."""
        windows = self.windows
        brief = min(BRIEF_SECONDS * windows.sample_rate, BRIEF_SHARE * (windows.starts[-1] + windows.length))
        count = int(np.clip(round(brief / windows.length), 1, len(self.probs)))
        running = np.lib.stride_tricks.sliding_window_view(self.probs, count, axis=0).mean(-1)
        if not len(firsts := np.flatnonzero(running.argmax(1) != conclusion.chosen)):
            return conclusion
        others = running[firsts].mean(0)
        others[conclusion.chosen] = 0
        spans = (range(windows.starts[first], windows.starts[first + count - 1] + windows.length) for first in firsts)
        doubt = f"changes: for a moment it is like {self.evidence.classes[int(others.argmax())]}. Record it again"
        return conclusion._replace(doubt=doubt, when=spans_text(spans, windows.sample_rate))

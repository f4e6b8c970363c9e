"""Tell when a recording is unlike anything seen in fitting. A softmax cannot: it must choose some class."""

from collections.abc import Sequence

import numpy as np

from jaxfd.data.pieces import spread_windows
from jaxfd.data.recording import Recording
from jaxfd.transforms.statistics import band_shares

PROFILE_WINDOWS = 256
FLOOR = 1e-4  # of a band's share; what is quieter is sensor noise, and differs freely
LEAST_RADIUS_DB, MOST_RADIUS_DB = 3.0, 5.0
WHITE_DB = 0.75
CLIPPED_SHARE, DEAD_SHARE, FEWEST_LEVELS = 0.002, 0.25, 8
PIECE = 2**22


def profile(windows: np.ndarray) -> np.ndarray:
    """The shape of a recording's spectrum, in dB by band. It ignores amplitude."""
    return 10 * np.log10(band_shares(windows[:: -(-len(windows) // PROFILE_WINDOWS)]).mean(0) + FLOOR)


def profiles(recordings: Sequence[Recording], window: int) -> np.ndarray:
    cut = (spread_windows(r.name, r.signal, r.sample_rate, r.sample_rate, window, PROFILE_WINDOWS) for r in recordings)
    found = [profile(windows) for windows in cut]
    # Nobody has vouched for an unlabelled recording, so a dead or noisy one does not become familiar.
    return np.array([one for one, r in zip(found, recordings, strict=True) if r.label or one.std() > 2 * WHITE_DB])


def _distances(one: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(one - others).mean(-1))


def _radius(familiar: np.ndarray) -> float:
    """Twice the usual distance between neighbouring recordings of the fit, within fixed bounds."""
    nearest = [np.partition(_distances(one, familiar), 1)[1] for one in familiar[:: -(-len(familiar) // 200)]]
    return float(np.clip(2 * np.median(nearest), LEAST_RADIUS_DB, MOST_RADIUS_DB))


def doubt(signal: np.ndarray, windows: np.ndarray, familiar: np.ndarray) -> str | None:
    """Why no verdict on this signal can be trusted, if there is a reason."""
    pieces = [signal[start : start + PIECE] for start in range(0, len(signal), PIECE)]
    still = sum(np.count_nonzero((piece[2:] == piece[1:-1]) & (piece[2:] == piece[:-2])) for piece in pieces)
    low, high = signal.min(), signal.max()
    at_limits = sum(np.count_nonzero((piece == low) | (piece == high)) for piece in pieces)
    if (
        low < high
        and at_limits > max(CLIPPED_SHARE * len(signal), 8)
        and len(np.unique(signal[:65536])) >= FEWEST_LEVELS
    ):
        return f"clipped: {at_limits / len(signal):.1%} of the samples sit at the limits"
    if still > DEAD_SHARE * len(signal) or len(np.unique(signal[:: -(-len(signal) // 65536)])) < FEWEST_LEVELS:
        return "dead: the signal is flat, or nearly so"
    shape = profile(windows)
    # The scatter that a flat spectrum shows when estimated from this few samples.
    scatter = 4.3 * np.sqrt(4 * len(shape) / windows[:PROFILE_WINDOWS].size)
    if shape.std() < WHITE_DB + scatter and familiar.std(1).min() > 2 * WHITE_DB:
        return "plain noise: the spectrum is flat"
    if (distance := _distances(shape, familiar).min()) > _radius(familiar) + scatter:
        return f"unfamiliar: its spectrum is {distance:.1f} dB from the nearest seen in fitting"
    return None

"""The papers' front ends: raw windows, their spectra and their images. Each is cheap enough to repeat at every step."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jax import Array

from jaxfd.backend import traceable
from jaxfd.frontends.base import FrontEnd
from jaxfd.frontends.options import ImageOptions, RawOptions, WaveformOptions
from jaxfd.signal.images import IMAGES, resized
from jaxfd.signal.noise import rolled, with_noise
from jaxfd.signal.spectra import log_spectrum, standardised
from jaxfd.signal.statistics import window_features


class Waveform(WaveformOptions, FrontEnd):
    """Each step draws fresh noise, and a fresh shift."""

    def noisy(self, keys: Sequence[Array], domains: Sequence[Any]) -> list[Any]:
        ratios = self.source_snr_db, self.snr_db
        return [with_noise(key, rows, snr_db) for key, rows, snr_db in zip(keys, domains, ratios, strict=False)]

    def augmented(self, noise_keys: Sequence[Array], shift_key: Array, domains: Sequence[Array]) -> Array:
        windows = super().augmented(noise_keys, shift_key, domains)
        return rolled(shift_key, windows) if self.shift == "circular" else windows


@traceable
class Raw(RawOptions, Waveform):
    def encoded(self, rows: Array) -> Array:
        return rows - rows.mean(-1, keepdims=True) if self.amplitude == "keep" else standardised(rows)

    def features(self, rows: np.ndarray) -> np.ndarray:
        """Samples mean nothing one by one, so a classical method gets their statistics."""
        return window_features(np.asarray(rows), self.amplitude == "keep")


@traceable
class Spectrum(Waveform):
    @property
    def shape(self) -> tuple[int, ...]:
        return (self.window // 2,)

    def encoded(self, rows: Array) -> Array:
        return standardised(log_spectrum(rows))


@traceable
class Image(ImageOptions, Waveform):
    @property
    def shape(self) -> tuple[int, ...]:
        return self.image_size, self.image_size

    def encoded(self, rows: Array) -> Array:
        # The image is made at full size and then shrunk: averaging the signal further would filter its faults away.
        image = IMAGES[self.encoding](standardised(rows), min(self.image_points, rows.shape[-1]))
        return resized(image, self.image_size)  # not standardised: its level tells impulsive windows from smooth ones

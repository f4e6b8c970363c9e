"""The options of each front end."""

import dataclasses
import math

from jaxfd.options import option

IMAGE_ENCODINGS = ("gadf_dft", "gadf", "gasf_dft", "gasf", "rp_dft", "rp")
ORDER_ENCODINGS = ("orders", "fault_lines")
ENCODINGS = ("raw", "spectrum", *ORDER_ENCODINGS, *IMAGE_ENCODINGS)
LONGEST_WINDOW = 2**18


@dataclasses.dataclass(frozen=True)
class FrontEndOptions:
    encoding: str = option("raw", "what the network sees", choices=ENCODINGS)
    window: int = option(1000, "samples in a window", 8, LONGEST_WINDOW)
    turns: float = option(0.0, "a window's length in turns of the slowest shaft; 0 takes `window` instead", 0, 1e4)
    speed: str = option("rpm", "use each recording's rpm, if all have one, or do without", choices=("rpm", "unknown"))
    snr_db: float = option(
        math.inf, "signal-to-noise ratio of the target, in dB; inf adds no noise", -60, math.inf, traced=True
    )
    source_snr_db: float = option(math.inf, "the same for the sources, as augmentation", -60, math.inf, traced=True)


@dataclasses.dataclass(frozen=True)
class WaveformOptions(FrontEndOptions):
    shift: str = option("none", "roll each training window by a random amount", choices=("circular", "none"))


@dataclasses.dataclass(frozen=True)
class RawOptions(WaveformOptions):
    amplitude: str = option(
        "drop", "standardise each raw window, or leave it in its own units", choices=("drop", "keep")
    )


@dataclasses.dataclass(frozen=True)
class ImageOptions(WaveformOptions):
    image_size: int = option(224, "side of an image, in pixels", 16, 1024)
    image_points: int = option(256, "a longer window is averaged down to so many points, to make its image", 8, 1024)


@dataclasses.dataclass(frozen=True)
class OrdersOptions(FrontEndOptions):
    spectrum_weight: float = option(0.7, "scale of the spectrum in the orders encoding", 0, 100, traced=True)
    envelope_weight: float = option(1.0, "scale of the envelope's orders in that encoding", 0, 100, traced=True)
    line_weight: float = option(0.0, "scale of the envelope's deep lines in that encoding", 0, 100)
    line_swap: float = option(
        0.0, "share of the source windows with a deep line that are given another window's spectrum", 0, 1, traced=True
    )
    speed_jitter: float = option(1.0, "scale of the random change of source speed in that encoding", 0, 10, traced=True)
    match_noise: str = option(
        "none", "in that encoding, make the sources as noisy as the target", choices=("none", "target")
    )

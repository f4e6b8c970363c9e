"""Every part's options under one set of names, as flags and `Study.settings` give them, and each paper's values."""

import difflib
import math
from collections.abc import Iterable
from typing import Any

from jaxfd import options
from jaxfd.datasets.options import PaderbornOptions, SplitOptions
from jaxfd.errors import InputError
from jaxfd.frontends.options import ImageOptions, OrdersOptions, RawOptions
from jaxfd.nn.options import CNNOptions, ResNetOptions
from jaxfd.training.options import LoopOptions, OptimiserOptions

_OPTIONS = {
    "windows": (SplitOptions, PaderbornOptions),
    "front end": (RawOptions, ImageOptions, OrdersOptions),
    "network": (CNNOptions, ResNetOptions),
    "training": (LoopOptions, OptimiserOptions),
}
FIELDS_BY_PART = {
    part: {name: field for kind in kinds for name, field in options.options_of(kind).items()}
    for part, kinds in _OPTIONS.items()
}
FIELDS = {name: field for fields in FIELDS_BY_PART.values() for name, field in fields.items()}
DEFAULTS = {name: field.default for name, field in FIELDS.items()}

# What each paper changes, for all datasets ("") and then for single ones. "manifest" is a user's own recordings.
_SHORT_PADERBORN = {"window": 500, "windows_per_class": 700, "test_windows_per_class": 300}
_LONG_PADERBORN = {"window": 600, "windows_per_class": 400, "test_windows_per_class": 400, "steps": 800}
_AS_RECORDED = {"snr_db": math.inf, "windows_per_class": 400, "adapt_batch": 48}
PAPERS: dict[str, dict[str, dict[str, Any]]] = {
    "noisy_da": {
        "": {"snr_db": 2.0, "shift": "circular", "dropout": 0.5},
        "cwru": {"amplitude": "keep"},
        "pu": _LONG_PADERBORN,
        "pu15": _LONG_PADERBORN,
        "sim": {"window": 512, "windows_per_class": 200, "adapt_batch": 48, "steps": 300, "snr_db": -2.0},
        "hit": _AS_RECORDED,
        "hit2": _AS_RECORDED,
        "manifest": _AS_RECORDED,
    },
    "mkdcan": {
        "": {
            "window": 512,
            "windows_per_class": 210,
            "test_windows_per_class": 90,
            "network": "resnet18",
            "encoding": "gadf_dft",
            "image_points": 512,
            "steps": 800,
            "label_smoothing": 0.1,
            "adapt_batch": 32,
            "learning_rate": 0.01,
            "schedule": "cosine",
            "weight_decay": 5e-4,
            "clip_norm": math.inf,
        },
        # The time split takes the same span of signal, with more starting points. The random one is as published.
        "cwru": {"windows_per_class": 1050},
        "cwru with the random split": {"windows_per_class": 210},
        "pu": _SHORT_PADERBORN,
        "pu15": _SHORT_PADERBORN,
        "sim": {"steps": 300},
    },
}


def preset(paper: str, dataset: str, split: str | None = None) -> dict[str, Any]:
    """Every setting, as a paper has it on a dataset."""
    if paper not in PAPERS:
        raise InputError(f"no paper {paper!r}: choose from {', '.join(PAPERS)}")
    changes = PAPERS[paper]
    return DEFAULTS | changes[""] | changes.get(dataset, {}) | changes.get(f"{dataset} with the {split} split", {})


def checked(name: str, value: Any) -> Any:
    """A setting's value, given as text or as itself, in its own type and within its limits."""
    if name not in FIELDS:
        raise unknown_setting(name, FIELDS)
    return options.checked(FIELDS[name], value)


def unknown_setting(name: str, known: Iterable[str]) -> InputError:
    names = list(dict.fromkeys(known))
    return InputError(f"no setting {name!r}: choose from {', '.join(difflib.get_close_matches(name, names) or names)}")

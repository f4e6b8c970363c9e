"""Every setting of a run, with its default, its limits and its help text. Flags are made from these."""

import dataclasses
import difflib
import math
from collections.abc import Mapping
from typing import Any, Literal

from jaxfd.errors import InputError

Kind = Literal["data", "static", "traced"]
IMAGE_ENCODINGS = ("gadf_dft", "gadf", "gasf_dft", "gasf", "rp_dft", "rp")
ENCODINGS = {  # that each network takes, its usual one first
    "cnn": ("raw", "spectrum"),
    "mlp": ("raw", "spectrum"),
    "resnet18": IMAGE_ENCODINGS,
    "shallow": ("orders",),
}
LONGEST_WINDOW = 2**18
SPLITS = {
    "time": "each recording is cut by time before windowing, so no sample is in both training and test",
    "random": "overlapping windows are split at random, so training and test share samples "
    "(our inference of the published protocol)",
    "bearing": "the target's bearings are absent from the sources, and its recordings are cut by time",
    "none": "whole recordings are used, so the target is scored on the signals it was adapted to, without their labels",
}


def _setting(
    default: Any, kind: Kind, text: str, low: float = 1, high: float = 1e6, choices: tuple[str, ...] = ()
) -> Any:
    """`data` settings choose windows, `static` ones shape the compiled program, and `traced` ones are its inputs."""
    return dataclasses.field(
        default=default, metadata={"kind": kind, "help": text, "range": (low, high), "choices": choices}
    )


@dataclasses.dataclass(frozen=True)
class Settings:
    """The defaults are for the noisy-label paper. `PAPERS` holds what differs by paper and dataset."""

    window: int = _setting(1000, "data", "samples in a window", 8, LONGEST_WINDOW)
    turns: float = _setting(
        0.0, "data", "a window's length in turns of the slowest shaft, in place of --window; 0 uses --window", 0, 1e4
    )
    speed: str = _setting(
        "rpm", "data", "use each recording's rpm, if all have one, or do without", choices=("rpm", "unknown")
    )
    windows_per_class: int = _setting(100, "data", "training windows for each class in each domain")
    test_windows_per_class: int = _setting(100, "data", "target test windows for each class")
    split: str = _setting("time", "data", "how training and test windows are kept apart", choices=tuple(SPLITS))
    fold: int = _setting(0, "data", "test on this fifth of each recording, 1 to 5; 0 tests on the last 30%", 0, 5)
    fifth_bearing: str = _setting(
        "KA06", "data", "the fifth bearing of `pu`", choices=("KA01", "KA03", "KA06", "KA07", "KA08", "KA09")
    )
    healthy_share: float = _setting(
        0.0, "data", "share of the target's training windows that are healthy; 0 leaves them as recorded", 0, 1
    )
    healthy: str = _setting("", "data", "the healthy class, if it is not called healthy, normal, good or ok")
    absent: str = _setting("", "data", "classes that the target lacks in training, joined by +")
    snr_db: float = _setting(
        2.0, "traced", "signal-to-noise ratio of the target, in dB; inf adds no noise", -60, math.inf
    )
    source_snr_db: float = _setting(math.inf, "traced", "the same for the sources, as augmentation", -60, math.inf)

    network: str = _setting("cnn", "static", "the trunk", choices=tuple(ENCODINGS))
    encoding: str = _setting(
        "raw",
        "static",
        "what the trunk sees; images go to resnet18, and orders to shallow",
        choices=("raw", "spectrum", "orders", *IMAGE_ENCODINGS),
    )
    spectrum_weight: float = _setting(0.7, "traced", "scale of the spectrum in the orders encoding", 0, 100)
    envelope_weight: float = _setting(1.0, "traced", "scale of the envelope's orders in that encoding", 0, 100)
    speed_jitter: float = _setting(1.0, "traced", "scale of the random change of source speed in that encoding", 0, 10)
    match_noise: str = _setting(
        "none", "static", "in that encoding, make the sources as noisy as the target", choices=("none", "target")
    )
    amplitude: str = _setting(
        "drop", "static", "standardise each raw window, or leave it in its own units", choices=("drop", "keep")
    )
    shift: str = _setting(
        "circular", "static", "roll each training window by a random amount", choices=("circular", "none")
    )
    image_size: int = _setting(224, "static", "side of the image given to resnet18, in pixels", 16, 1024)
    pretrained: str = _setting(
        "", "static", "start resnet18 from a safetensors file or a Hugging Face model, such as timm/resnet18.a1_in1k"
    )
    filters: int = _setting(40, "static", "filters in each 1-D convolution", 1, 1024)
    filter_length: int = _setting(25, "static", "length of a 1-D filter, in samples", 1, 1024)
    depth: int = _setting(3, "static", "stacks of two convolutions and a pool", 1, 8)
    dense: int = _setting(128, "static", "units in a dense layer", 1, 16384)
    dropout: float = _setting(0.5, "static", "share of the features dropped before the classifier", 0, 0.99)

    precision: str = _setting(
        "auto",
        "static",
        "of the convolutions in training; auto is bfloat16 on a GPU and float32 on a CPU",
        choices=("auto", "float32", "bfloat16"),
    )

    steps: int = _setting(500, "traced", "parameter updates", 1, 10_000_000)
    batch: int = _setting(32, "static", "source windows in a step's cross-entropy", 1, 65536)
    adapt_batch: int = _setting(100, "static", "source and target windows in a step's alignment", 2, 65536)
    learning_rate: float = _setting(0.018, "traced", "SGD's highest rate", 0, 1e30)
    schedule: str = _setting(
        "trapezoid", "static", "how the rate changes", choices=("trapezoid", "cosine", "annealed", "constant")
    )
    momentum: float = _setting(0.9, "traced", "SGD's momentum", 0, 0.999)
    weight_decay: float = _setting(0.0, "traced", "L2 penalty added to each gradient", 0, 1)
    clip_norm: float = _setting(5.0, "static", "largest gradient norm; inf never clips", 1e-6, math.inf)
    adapt_weight: float = _setting(1.0, "traced", "weight of the method's penalties", 0)
    ramp: str = _setting("sigmoid", "static", "how that weight rises from 0", choices=("sigmoid", "late", "none"))
    label_noise: float = _setting(0.0, "traced", "upper end of the random label mass moved to wrong classes", 0, 1)
    label_smoothing: float = _setting(0.0, "traced", "fixed label mass moved to wrong classes", 0, 1)

    components: int = _setting(20, "static", "dimensions kept by tca, jda, bda and gfk", 1, 1024)
    ridge: float = _setting(0.1, "static", "regularisation lambda of tca, jda and bda", 1e-9)
    rounds: int = _setting(10, "static", "pseudo-label rounds of jda and bda", 1, 100)
    balance: float = _setting(0.5, "static", "bda's mu: 0 aligns only the marginals, 1 only the classes", 0, 1)
    svm_cost: float = _setting(10.0, "static", "the SVM's C", 1e-6)

    def of_kind(self, kind: Kind) -> dict[str, Any]:
        return {name: getattr(self, name) for name, field in FIELDS.items() if field.metadata["kind"] == kind}

    def static(self) -> "Settings":
        """Only what shapes the compiled program, so that runs which differ in the rest compare equal."""
        return Settings(**self.of_kind("static"))


FIELDS = {field.name: field for field in dataclasses.fields(Settings)}

# What each paper changes, for all datasets ("") and then for single ones. "manifest" is a user's own recordings.
_SHORT_PADERBORN = {"window": 500, "windows_per_class": 700, "test_windows_per_class": 300}
_LONG_PADERBORN = {"window": 600, "windows_per_class": 400, "test_windows_per_class": 400, "steps": 800}
PAPERS: dict[str, dict[str, dict[str, Any]]] = {
    "noisy_da": {
        "": {},
        "cwru": {"amplitude": "keep"},
        "pu": _LONG_PADERBORN,
        "pu15": _LONG_PADERBORN,
        "sim": {"window": 512, "windows_per_class": 200, "adapt_batch": 48, "steps": 300, "snr_db": -2.0},
        "manifest": {"snr_db": math.inf, "windows_per_class": 400, "adapt_batch": 48},
    },
    "mkdcan": {
        "": {
            "window": 512,
            "windows_per_class": 210,
            "test_windows_per_class": 90,
            "snr_db": math.inf,
            "network": "resnet18",
            "encoding": "gadf_dft",
            "dropout": 0.0,
            "steps": 800,
            "label_smoothing": 0.1,
            "adapt_batch": 32,
            "learning_rate": 0.01,
            "schedule": "cosine",
            "shift": "none",
            "weight_decay": 5e-4,
            "clip_norm": math.inf,
        },
        # The time split takes the same span of signal, with more starting points. The random one is as published.
        "cwru": {"windows_per_class": 1050},
        "cwru with --split random": {"windows_per_class": 210},
        "pu": _SHORT_PADERBORN,
        "pu15": _SHORT_PADERBORN,
        "sim": {"steps": 300},
    },
}

# The recommended method has one set of defaults for every dataset.
ORDER_RECIPE = {
    "turns": 12.0,
    "windows_per_class": 100,
    "match_noise": "target",
    "dropout": 0.0,
    "shift": "none",
    "steps": 300,
    "batch": 48,
    "adapt_batch": 48,
    "learning_rate": 0.02,
    "schedule": "trapezoid",
    "weight_decay": 1e-3,
    "clip_norm": 5.0,
    "adapt_weight": 0.5,
    "ramp": "late",
    "label_smoothing": 0.09,
}
ORDER_FRONT_END = {"network": "shallow", "encoding": "orders", "pretrained": ""}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def checked(name: str, value: Any) -> Any:
    """A setting's value, given as text or as itself, in its own type and within its limits."""
    if name not in FIELDS:
        close = difflib.get_close_matches(name, FIELDS) or FIELDS
        raise InputError(f"no setting {name!r}: choose from {', '.join(close)}")
    field = FIELDS[name]
    kind: Any = type(field.default)
    choices, (low, high) = field.metadata["choices"], field.metadata["range"]
    try:
        parsed = kind(str(value))
    except ValueError:
        raise InputError(f"{flag(name)} takes a {'whole ' if kind is int else ''}number, not {value!r}") from None
    if choices and parsed not in choices:
        raise InputError(f"{flag(name)} takes one of {', '.join(choices)}, not {value!r}")
    if kind is not str and not low <= parsed <= high:
        raise InputError(f"{flag(name)} must be between {low:g} and {high:g}, not {value}")
    return parsed


def resolve(paper: str, dataset: str, *layers: Mapping[str, Any]) -> Settings:
    """A paper's settings on a dataset, overridden by each of `layers` in turn."""
    given: dict[str, Any] = {}
    for layer in layers:
        given |= _completed({name: checked(name, value) for name, value in layer.items()}, given)
    presets = [PAPERS[paper].get(key, {}) for key in ("", dataset, f"{dataset} with --split {given.get('split')}")]
    settings = Settings(**presets[0] | presets[1] | presets[2] | given)
    _check_together(settings)
    return settings


def _completed(layer: dict[str, Any], earlier: Mapping[str, Any]) -> dict[str, Any]:
    """One flag is enough to switch: a network and an encoding imply each other, and a window replaces `turns`."""
    implied: dict[str, Any] = {"turns": 0.0} if "window" in layer else {}
    if "network" in layer and earlier.get("encoding") not in ENCODINGS[layer["network"]]:
        implied["encoding"] = ENCODINGS[layer["network"]][0]
    if "encoding" in layer and layer["encoding"] not in ENCODINGS.get(earlier.get("network", ""), ()):
        implied["network"] = next(name for name, taken in ENCODINGS.items() if layer["encoding"] in taken)
    return implied | layer


def _check_together(settings: Settings) -> None:
    if settings.encoding not in ENCODINGS[settings.network]:
        raise InputError(
            f"--network {settings.network} cannot take --encoding {settings.encoding}: "
            f"it takes {', '.join(ENCODINGS[settings.network])}"
        )
    if settings.encoding == "orders" and settings.window < 32:
        raise InputError(f"--encoding orders needs a --window of 32 or more, not {settings.window}")
    if settings.pretrained and settings.network != "resnet18":
        raise InputError(f"--pretrained needs --network resnet18, not {settings.network}")
    length = settings.window // 2 if settings.encoding == "spectrum" else settings.window
    if settings.network == "cnn" and length < 2**settings.depth:
        raise InputError(f"--depth {settings.depth} pools a --window of {settings.window} away: change one of them")
    if settings.label_noise + settings.label_smoothing > 1:
        raise InputError("--label-noise and --label-smoothing together cannot move more than all of a label's mass")
    if settings.fold and settings.split in ("random", "none"):
        raise InputError(f"--fold cuts recordings by time, so it cannot go with --split {settings.split}")

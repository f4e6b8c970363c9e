"""The table of methods. Each file states only what its method adds to the one training loop."""

import re

from jaxfd.errors import InputError
from jaxfd.methods.adversarial import DANN, MAAN
from jaxfd.methods.base import Method, View
from jaxfd.methods.classical.gfk import GFK
from jaxfd.methods.classical.subspace import BDA, JDA, TCA
from jaxfd.methods.classical.svm import SVM
from jaxfd.methods.coral import CORAL
from jaxfd.methods.lmmd import LMMD
from jaxfd.methods.mkdcan import MKDCAN
from jaxfd.methods.mkmmd import MKMMD, MSDAN
from jaxfd.methods.order_da import OrderDA
from jaxfd.methods.source_only import SourceOnly, TargetLabelled
from jaxfd.settings import ORDER_FRONT_END, ORDER_RECIPE

__all__ = ["METHODS", "SOURCE_ONLY", "Method", "View", "method_named", "register"]

SOURCE_ONLY = Method.source_only
_NOISY, _CLEAN = {"label_noise": 0.25}, {"label_noise": 0.0}

METHODS: dict[str, Method] = {
    SOURCE_ONLY: SourceOnly(pinned=_CLEAN),
    "cnn_noisy": SourceOnly(defaults=_NOISY),
    "mkmmd": MKMMD(pinned=_CLEAN),
    "noisy_da": MKMMD(defaults=_NOISY),
    "lmmd": LMMD(),
    "dnn": SourceOnly(pinned=_CLEAN | {"network": "mlp", "encoding": "raw", "pretrained": ""}),
    "svm": SVM(),
    "tca": TCA(),
    "jda": JDA(),
    "bda": BDA(),
    "gfk": GFK(),
    "coral": CORAL(),
    "dann": DANN(),
    "msdan": MSDAN(),
    "maan": MAAN(),
    "mkdcan": MKDCAN(),
    "order_only": SourceOnly(defaults=ORDER_RECIPE, pinned=ORDER_FRONT_END),
    "order_da": OrderDA(defaults=ORDER_RECIPE, pinned=ORDER_FRONT_END),
    "upper_bound": TargetLabelled(),
}


def register(name: str, method: Method) -> None:
    """Make `method` available to studies and fits in this process."""
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise InputError(f"a method's name is lower-case letters, digits and underscores, not {name!r}")
    if name in METHODS:
        raise InputError(f"there is already a method {name!r}: choose another name")
    METHODS[name] = method


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"no method {name!r}: choose from {', '.join(METHODS)}")
    return METHODS[name]

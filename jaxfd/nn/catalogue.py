"""The table of networks. Each entry is a network's options, with the way to build it."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import flax.linen as nn

from jaxfd.backend import on_cpu
from jaxfd.errors import InputError
from jaxfd.files import check_name
from jaxfd.frontends.options import ENCODINGS, IMAGE_ENCODINGS, ORDER_ENCODINGS
from jaxfd.identity import Static, fingerprint
from jaxfd.nn import dense, own, resnet, wdcnn
from jaxfd.nn.cnn import CNN
from jaxfd.nn.fast import conv2d
from jaxfd.nn.fast.cnn import FastCNN
from jaxfd.nn.fast.patches import PATCHES
from jaxfd.nn.network import Network
from jaxfd.nn.options import CNNOptions, ConvolutionOptions, DenseOptions, NetworkOptions, ResNetOptions
from jaxfd.nn.pretrained import first_layers, weights_hash
from jaxfd.options import built

LARGEST_PRODUCT_IMAGE = 64  # on a GPU, in pixels; larger images go to cuDNN
WAVEFORMS = ("raw", "spectrum")


class Architecture(NetworkOptions):
    """What a network's name stands for."""

    def parts(self, shape: tuple[int, ...], fast: bool) -> dict[str, Any]:
        """The fields of its `Network`, for rows of this shape."""
        raise NotImplementedError

    def build(self, shape: tuple[int, ...], classes: int, heads: int, fast: bool = True) -> Network:
        """Fast and plain networks take the same variables."""
        return Network(classes=classes, heads=heads, dropout=self.dropout, **self.parts(shape, fast))

    def check(self, shape: tuple[int, ...]) -> None:
        """Refuse rows that it cannot take."""

    def first_trunk(self) -> dict[str, Any] | None:
        """The variables of those layers of the trunk that do not start at random."""
        return None

    def hashes(self) -> dict[str, str]:
        """Of what it takes from outside jaxfd."""
        return {}


def _training_dtype(options: ConvolutionOptions) -> str | None:
    halved = options.precision == "bfloat16" or (options.precision == "auto" and not on_cpu())
    return "bfloat16" if halved else None


class PaperCNN(CNNOptions, Architecture):
    def parts(self, shape: tuple[int, ...], fast: bool) -> dict[str, Any]:
        trunk = (FastCNN if fast else CNN)(self.filters, self.filter_length, self.depth)
        branch = functools.partial(dense.Dense, self.dense, 1)
        return {"trunk": trunk, "branch": branch, "training_dtype": _training_dtype(self), "all_products": fast}

    def check(self, shape: tuple[int, ...]) -> None:
        if shape[-1] < 2**self.depth:
            raise InputError(f"`depth` {self.depth} pools rows of {shape[-1]} away: lower it, or raise `window`")


class WideCNN(ConvolutionOptions, Architecture):
    def parts(self, shape: tuple[int, ...], fast: bool) -> dict[str, Any]:
        trunk = wdcnn.WDCNN(PATCHES if fast else wdcnn.PLAIN)
        return {"trunk": trunk, "training_dtype": _training_dtype(self), "holds_scale": True, "all_products": fast}


class MLP(DenseOptions, Architecture):
    def parts(self, shape: tuple[int, ...], fast: bool) -> dict[str, Any]:
        branch = functools.partial(dense.Dense, self.dense, 1)
        return {"trunk": dense.Dense(self.dense, 3), "branch": branch, "all_products": True}


class Shallow(DenseOptions, Architecture):
    def parts(self, shape: tuple[int, ...], fast: bool) -> dict[str, Any]:
        branch = functools.partial(dense.Dense, self.dense, 1, dense.SMALL_INIT)
        return {"trunk": dense.Centred(), "branch": branch, "starts_from_data": True, "all_products": True}


class ResNet(ResNetOptions, Architecture):
    def parts(self, shape: tuple[int, ...], fast: bool) -> dict[str, Any]:
        fast_forms = conv2d.PRODUCTS if on_cpu() or shape[-1] <= LARGEST_PRODUCT_IMAGE else conv2d.CUDNN
        forms = fast_forms if fast else resnet.PLAIN
        return {
            "trunk": resnet.ResNet18(forms),
            "branch": functools.partial(resnet.Branch, forms.conv),
            "training_dtype": _training_dtype(self),
            "holds_scale": True,
            "all_products": forms == conv2d.PRODUCTS,
        }

    def first_trunk(self) -> dict[str, Any] | None:
        return first_layers(self.pretrained) if self.pretrained else None

    def hashes(self) -> dict[str, str]:
        return {"pretrained": weights_hash(self.pretrained)} if self.pretrained else {}


class Registered(Architecture):
    """A user's own module."""

    @property
    def trunk(self) -> own.Own:
        return own.Own(MODULES[self.network])

    def parts(self, shape: tuple[int, ...], fast: bool) -> dict[str, Any]:
        return {"trunk": self.trunk}

    def check(self, shape: tuple[int, ...]) -> None:
        own.check_rows_stay_apart(Static(self.trunk), shape)

    def hashes(self) -> dict[str, str]:
        return {f"network {self.network}": fingerprint(MODULES[self.network])}


@dataclasses.dataclass(frozen=True)
class Entry:
    kind: type[Architecture]
    encodings: tuple[str, ...]  # that it takes, its usual one first


NETWORKS = {
    "cnn": Entry(PaperCNN, WAVEFORMS),
    "wdcnn": Entry(WideCNN, WAVEFORMS),
    "mlp": Entry(MLP, WAVEFORMS),
    "resnet18": Entry(ResNet, IMAGE_ENCODINGS),
    "shallow": Entry(Shallow, ORDER_ENCODINGS),
}
MODULES: dict[str, nn.Module] = {}


def register_network(name: str, module: nn.Module, encodings: Sequence[str] = ENCODINGS) -> None:
    """Make a Linen module available as the setting `network`, in studies, fits, saved models and exports.

    Args:
        name: lower-case letters, digits and underscores. Registering it again replaces the module.
        module: from `[batch, ...]` to features. jaxfd adds the classifier.
        encodings: those that it takes, its usual one first. By default it takes all, and `raw` comes first.
    """
    check_name("network", name)
    if name in NETWORKS and name not in MODULES:
        raise InputError(f"{name!r} is one of jaxfd's own networks: choose another name")
    if not encodings or set(encodings) - set(ENCODINGS):
        raise InputError(f"`encodings` lists some of {', '.join(ENCODINGS)}, not {encodings!r}")
    MODULES[name], NETWORKS[name] = own.checked_module(module), Entry(Registered, tuple(encodings))


def network_named(name: str) -> Entry:
    if name not in NETWORKS:
        raise InputError(
            f"no network {name!r}: choose from {', '.join(NETWORKS)}, or register it first, as a `plugin` file does"
        )
    return NETWORKS[name]


def architecture(settings: Mapping[str, Any]) -> Architecture:
    return built(network_named(settings["network"]).kind, settings)


def network_of(network: nn.Module | str, shape: tuple[int, ...], classes: int, heads: int) -> Network:
    """A caller's module, or the network of that name with its default options, for inputs of this shape."""
    if not isinstance(network, str):
        return Network(own.Own(own.checked_module(network)), classes, heads)
    chosen = architecture({"network": network})
    axes = 2 if isinstance(chosen, ResNet) else 1
    if network not in MODULES and len(shape) != axes:
        raise InputError(f"`network` {network} takes rows with {axes} axis(es), not of shape {shape}")
    chosen.check(shape)
    return chosen.build(shape, classes, heads)

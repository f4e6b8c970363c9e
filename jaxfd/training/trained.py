"""What training leaves: named arrays, and the way to classify windows with them."""

import dataclasses
import functools
from typing import Any, Protocol

import jax
import numpy as np
from flax import traverse_util

from jaxfd.models.network import Network
from jaxfd.models.products import compiler_options
from jaxfd.transforms.chunks import in_chunks

Weights = dict[str, np.ndarray]


class Trained(Protocol):
    @property
    def weights(self) -> Weights: ...

    def outputs(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Class probabilities and features."""


def flattened(variables: Any) -> Weights:
    """The arrays stay on their device until they are stored."""
    return traverse_util.flatten_dict(variables, sep="/")


@functools.cache
def _compiled(network: Network) -> Any:
    return jax.jit(network.outputs, compiler_options=compiler_options())


@dataclasses.dataclass(frozen=True)
class TrainedNetwork:
    network: Network
    weights: Weights

    @functools.cached_property
    def variables(self) -> Any:
        return jax.device_put(traverse_util.unflatten_dict(self.weights, sep="/"))

    def outputs(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Class probabilities `[rows, classes]` and features `[rows, dim]` of what `network_input` gives."""
        return in_chunks(functools.partial(_compiled(self.network), self.variables), np.asarray(windows, np.float32))

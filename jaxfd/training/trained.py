"""What training leaves: named arrays, and the way to classify windows with them."""

import dataclasses
import functools
from typing import Any, Protocol

import jax
import numpy as np
from flax import traverse_util
from jax import Array

from jaxfd.models.network import Network
from jaxfd.models.products import compiler_options

Weights = dict[str, np.ndarray]
CHUNK = 64  # windows in one call; always the same, so that a window's result cannot depend on its company


class Trained(Protocol):
    @property
    def weights(self) -> Weights: ...

    def outputs(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Class probabilities and features."""


def flattened(variables: Any) -> Weights:
    return {name: np.asarray(leaf) for name, leaf in traverse_util.flatten_dict(variables, sep="/").items()}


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

    def outputs(self, windows: np.ndarray | Array) -> tuple[np.ndarray, np.ndarray]:
        """Class probabilities `[rows, classes]` and features `[rows, dim]` of raw windows `[rows, time]`."""
        padded = np.pad(np.asarray(windows, np.float32), ((0, -len(windows) % CHUNK), (0, 0)))
        chunks = [
            _compiled(self.network)(self.variables, chunk) for chunk in padded.reshape(-1, CHUNK, padded.shape[1])
        ]
        probs, features = (np.concatenate(part)[: len(windows)] for part in zip(*chunks, strict=True))
        return probs, features

"""What training leaves: named arrays, and the way to classify a front end's rows with them."""

import dataclasses
import functools
from typing import Any, Protocol

import jax
import numpy as np
from flax import traverse_util

from jaxfd.errors import InputError
from jaxfd.frontends.base import FrontEnd
from jaxfd.frontends.catalogue import front_end_of
from jaxfd.identity import Static
from jaxfd.methods.classical.svm import SVM
from jaxfd.nn.catalogue import MODULES, architecture
from jaxfd.nn.network import Network
from jaxfd.nn.own import probe_rows
from jaxfd.runs.classical import TrainedClassical
from jaxfd.runs.record import RunRecord
from jaxfd.training.outputs import outputs

type Weights = dict[str, np.ndarray]
PROBE = "probe"  # among the weights: a registered network's features of fixed rows


class Trained(Protocol):
    @property
    def weights(self) -> Weights: ...

    def outputs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Class probabilities `[rows, classes]` and features `[rows, dim]`."""


@dataclasses.dataclass(frozen=True)
class TrainedNetwork:
    network: Static[Network]
    front_end: FrontEnd
    variables: Any

    @property
    def weights(self) -> Weights:
        return traverse_util.flatten_dict(self.variables, sep="/")

    def outputs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return outputs(self.network, self.front_end, self.variables, np.asarray(rows, np.float32))

    @functools.cached_property
    def probe(self) -> np.ndarray:
        return self.outputs(probe_rows(self.front_end.row_shape))[1]


def stored_weights(record: RunRecord, trained: Trained) -> Weights:
    """A registered network's code is not stored, so its answer to a probe is, to tell later whether it has changed."""
    weights = jax.device_get(trained.weights)
    if isinstance(trained, TrainedNetwork) and record.settings["network"] in MODULES:
        return weights | {PROBE: trained.probe}
    return weights


def restored(record: RunRecord, weights: Weights, fast: bool = True) -> Trained:
    front_end, classes = front_end_of(record.resolved), len(record.classes)
    if "projection" in weights:
        return TrainedClassical(SVM(record.value("svm_cost")), front_end, classes, weights)
    variables = traverse_util.unflatten_dict({name: weights[name] for name in weights if name != PROBE}, sep="/")
    heads = sum(name.startswith("classifier") for name in variables["params"])
    network = architecture(record.resolved).build(front_end.shape, classes, heads, fast)
    trained = TrainedNetwork(Static(network), front_end, jax.device_put(variables))
    if PROBE in weights and not _answers_as_before(trained, weights[PROBE]):
        raise InputError(
            f"the network {record.settings['network']!r} is not the one that this model was trained with: "
            "register the same module, or train again"
        )
    return trained


def _answers_as_before(trained: TrainedNetwork, before: np.ndarray) -> bool:
    try:
        return np.linalg.norm(trained.probe - before) <= 0.02 * np.linalg.norm(before)  # a GPU rounds otherwise
    except Exception:  # the user's own code can raise anything on variables that are not its own
        return False

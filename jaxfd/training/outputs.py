"""Classify any number of rows with a network's variables."""

import functools
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxfd.backend import compiler_options
from jaxfd.frontends.base import FrontEnd
from jaxfd.identity import Static
from jaxfd.nn.network import Network
from jaxfd.signal.chunks import chunk_size, in_chunks


def _outputs(network: Static[Network], front_end: FrontEnd, variables: Any, rows: Array) -> tuple[Array, Array]:
    return network.value.outputs(variables, front_end.encoded(rows))


@functools.cache
def _compiled() -> Any:
    return jax.jit(_outputs, static_argnums=0, compiler_options=compiler_options())


def outputs(network: Static[Network], front_end: FrontEnd, variables: Any, rows: np.ndarray) -> Any:
    """Class probabilities `[rows, classes]` and features `[rows, dim]` of the front end's rows."""
    return in_chunks(functools.partial(_compiled(), network, front_end, jax.device_put(variables)), rows)


def compile_outputs(network: Static[Network], front_end: FrontEnd, variables: Any) -> None:
    """Ahead of `outputs`, from the variables' shapes alone."""
    rows = jax.ShapeDtypeStruct((chunk_size(front_end.row_shape), *front_end.row_shape), np.float32)
    _compiled().lower(network, front_end, variables, rows).compile()

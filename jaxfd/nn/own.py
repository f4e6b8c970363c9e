"""A user's own Linen module as a trunk."""

import annotationlib
import functools
import inspect
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfd.errors import InputError
from jaxfd.identity import Static
from jaxfd.nn.network import Edit

TRAINING_FLAGS = ("train", "training", "is_training")
PREDICTION_FLAGS = ("deterministic", "use_running_average")


def _with_mode(train: bool, call: Callable[..., Any], args: Any, keywords: Any, context: Any) -> Any:
    """Tell a module whether it is training, under whichever name it asks, unless its caller or a field has."""
    if context.method_name == "__call__":
        signature = inspect.signature(context.module.__call__, annotation_format=annotationlib.Format.FORWARDREF)
        names = list(signature.parameters)[len(args) :]
        for name in set(names) & {*TRAINING_FLAGS, *PREDICTION_FLAGS}:
            if keywords.get(name) is None and getattr(context.module, name, None) is None:
                keywords = keywords | {name: train == (name in TRAINING_FLAGS)}
    return call(*args, **keywords)


def _edited(
    edit: Edit | None, stages: Iterator[int], call: Callable[..., Any], args: Any, keywords: Any, context: Any
) -> Any:
    """Each `nn.Conv` counts as a stage."""
    maps = call(*args, **keywords)
    if edit and isinstance(context.module, nn.Conv) and context.method_name == "__call__":
        return edit(next(stages), maps.reshape(len(maps), -1, maps.shape[-1])).reshape(maps.shape)
    return maps


class Own(nn.Module):
    """A module from `[batch, ...]` to features, as one from `[domains, batch, ...]` to `[domains, batch, dim]`.

    The domains pass as one batch, so that a batch norm predicts with the statistics that it trained with.
    """

    module: nn.Module

    @nn.compact
    def __call__(self, inputs: Array, train: bool, edit: Edit | None = None) -> Array:
        rows = inputs.reshape(-1, *inputs.shape[2:])
        with (
            nn.intercept_methods(functools.partial(_with_mode, train)),
            nn.intercept_methods(functools.partial(_edited, edit, itertools.count())),
        ):
            features = self.module(rows)
        if not isinstance(features, jax.Array) or features.shape[:1] != rows.shape[:1]:
            found = jax.tree.map(jnp.shape, features)
            raise InputError(f"the network must map rows {rows.shape} to one array of {len(rows)} rows, not {found}")
        return features.reshape(*inputs.shape[:2], -1).astype(jnp.result_type(features, jnp.float32))


def checked_module(module: Any) -> nn.Module:
    if not isinstance(module, nn.Module):
        raise InputError(f"a network is an instance of a flax.linen.Module, such as nn.Dense(32), not {module!r}")
    return module


def probe_rows(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Three unlike rows of a given shape, which are the same in every version."""
    rows = np.sin(np.arange(3 * np.prod(shape, dtype=int)) ** 2.0).reshape(3, *shape)
    return (rows if jnp.issubdtype(dtype, jnp.inexact) else rows > 0).astype(dtype)


@functools.lru_cache(maxsize=64)
def check_rows_stay_apart(trunk: Static[Own], shape: tuple[int, ...], dtype: Any = np.float32) -> None:
    """Refuse a module whose prediction for one row depends on the rest of the batch."""

    def first_row_in_two_batches(rows: Array) -> list[Array]:
        variables = trunk.value.init(jax.random.key(0), rows[None, :2], False)
        return [jnp.asarray(trunk.value.apply(variables, batch[None], False))[0, 0] for batch in (rows[:2], rows[::2])]

    try:
        first, second = jax.device_get(jax.jit(first_row_in_two_batches)(probe_rows(shape, dtype)))
    except InputError:
        raise
    except Exception as error:  # the user's own code can raise anything
        raise InputError(
            f"the network cannot predict from rows of shape {shape}: {type(error).__name__}: {error}"
        ) from error
    if np.abs(first - second).max() > 1e-3 * np.abs(first).max():
        raise InputError(
            f"the network's features for a row depend on the other rows. It is given [batch, {str(shape)[1:-1]}], "
            "so nn.Conv needs a channel axis first: x[..., None]"
        )

"""What a method is given, and what it declares."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from jaxfd.errors import InputError
from jaxfd.options import checked, parsed

if TYPE_CHECKING:
    from jax import Array

_PLAIN = {kind.__name__: kind for kind in (bool, int, float, str)}


class Survey(NamedTuple):
    """All the training rows at once, as the loop holds them."""

    source: Array  # [rows, ...], of this step's head
    source_labels: Array  # [rows, classes], one-hot; a row of zeros is padding
    target: Array  # [rows, ...]
    target_probs: Array  # [rows, classes], as the network stands
    batch_rows: Array  # [batch], the rows of `target` that this step drew


class View(NamedTuple):
    """One step's batch, as a method sees it. Features and logits are those of this step's head.

    If the method does not adapt, the target's arrays have no rows.
    """

    source_features: Array  # [batch, dim]
    source_logits: Array  # [batch, classes]
    source_labels: Array  # [batch]
    source_domains: Array  # [batch], which source each row is from
    target_features: Array  # [batch, dim]
    target_logits: Array  # [batch, classes]
    target_probs: Array  # [heads, batch, classes]
    head: Array  # which head this step's source trains
    key: Array  # fresh at each step
    params: Any  # the method's own parameters, from `Method.init`
    state: Any  # from `Method.first_state`, and then from `Method.next_state`
    survey: Callable[[], Survey]  # a call costs a pass over the whole target


@dataclasses.dataclass(frozen=True)
class Method:
    """A way to train the network: the source cross-entropy, plus whatever `penalties` returns.

    The fields of a dataclass subclass are its options. They are stored with its runs, and can be set and varied.
    """

    defaults: Mapping[str, Any] | None = dataclasses.field(default=None, compare=False, kw_only=True)
    """Settings that this method prefers, unless the user gives others."""
    pinned: Mapping[str, Any] | None = dataclasses.field(default=None, compare=False, kw_only=True)
    """Settings that define this method, whatever the user gives."""

    paper: ClassVar[str] = "noisy_da"
    """Whose settings `jaxfd fit` starts from."""
    source_only: ClassVar[str] = "cnn"
    """The method that `jaxfd fit` trains instead when there is no target."""
    adapts: ClassVar[bool] = True
    """If not, training is given no target window at all."""
    uses_weight: ClassVar[bool] = True
    """If not, `adapt_weight` and `ramp` change nothing, so a sweep does not vary them."""
    compares_sources: ClassVar[bool] = False
    """Whether it means something only with several."""
    adapts_statistics_only: ClassVar[bool] = False
    """If so, the source trains alone, and the target passes apart, to set the running statistics of batch norm."""
    edits_maps: ClassVar[bool] = False
    """Whether training calls `edited`."""
    head_per_source: ClassVar[bool] = False
    """If not, the sources are merged into one."""
    trains_on_target_labels: ClassVar[bool] = False
    """Only for the upper bound: the labelled target takes the place of the sources."""
    encodings: ClassVar[tuple[str, ...]] = ()
    """The only ones that it can take, if it cannot take all."""
    classes: ClassVar[int]
    """How many there are. Training sets it on its own copy of the method."""

    def init(self, key: Array, heads: int, dim: int) -> Any:
        """The method's own parameters, trained with the network's."""
        return {}

    def first_state(self, dim: int) -> Any:
        """Arrays that the method keeps from step to step, and that no optimiser touches."""
        return {}

    def next_state(self, view: View) -> Any:
        """Those arrays after this step."""
        return view.state

    def edited(self, key: Array, stage: int, maps: Array) -> Array:
        """The feature maps `[batch, positions, channel]` after each stage of the network, from 0, in training."""
        return maps

    def penalties(self, view: View, weight: Array) -> dict[str, Array]:
        """Named scalars to add to the loss. `weight` is the ramped `adapt_weight`; the method applies it."""
        return {}


def _option_kinds(method: Method) -> dict[str, type]:
    """The type of each field that holds a number, a flag or text. `scale: float = 1` takes 0.5."""
    fields = {field.name: field for field in dataclasses.fields(method) if field.init}
    declared = {name: _PLAIN.get(getattr(field.type, "__name__", str(field.type))) for name, field in fields.items()}
    kinds = {name: kind or type(getattr(method, name, None)) for name, kind in declared.items()}
    return {name: kind for name, kind in kinds.items() if kind in _PLAIN.values()}


def method_options(method: Method) -> dict[str, Any]:
    """The options that can be set, with their values."""
    return {name: kind(getattr(method, name)) for name, kind in _option_kinds(method).items()}


def checked_option(method: Method, name: str, value: Any) -> Any:
    kinds = _option_kinds(method)
    if name not in kinds:
        known = f"choose from {', '.join(kinds)}" if kinds else "a method's options are its dataclass fields"
        raise InputError(f"{type(method).__name__} has no option {name!r}: {known}")
    field = next(field for field in dataclasses.fields(method) if field.name == name)
    return checked(field, value) if "help" in field.metadata else parsed(name, value, kinds[name])


def with_options(method: Method, options: Mapping[str, Any]) -> Method:
    changed = {name: checked_option(method, name, value) for name, value in options.items()}
    return dataclasses.replace(method, **changed) if changed else method


def with_classes(method: Method, classes: int) -> Method:
    bound = copy.copy(method)
    object.__setattr__(bound, "classes", classes)
    return bound

"""A permutation test of whether two sets of rows come from one distribution."""

import functools
import numbers
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxfd.mmd.bandwidths import KernelChoice
from jaxfd.mmd.forms import column_forms
from jaxfd.mmd.inputs import Bandwidth, Values, checked_kernel, checked_sets, pooled, shares
from jaxfd.mmd.kernels import KernelName


class TestResult(NamedTuple):
    statistic: Array  # the biased squared MMD
    p_value: Array
    null: Array  # [permutations], the statistic of each random regrouping


def mmd_test(
    key: Array,
    x: Values,
    y: Values,
    *,
    permutations: int = 999,
    kernel: KernelName = "gaussian",
    bandwidth: Bandwidth = "mean",
    count: int = 5,
    spacing: float = 2.0,
    kernel_weights: Values | None = None,
) -> TestResult:
    """Test whether the independent rows of `x` and `y` share a distribution. A small p-value says they do not.

    The p-value is `(1 + regroupings at least as extreme) / (1 + permutations)`. Each kernel value is computed
    once and serves every permutation. The other arguments are those of `mk_mmd`.

    >>> x = jax.random.normal(jax.random.key(0), (50, 2))
    >>> float(mmd_test(jax.random.key(1), x, x + 2, permutations=99).p_value) < 0.02
    True
    """
    x, y = checked_sets(x, y)
    if not isinstance(permutations, numbers.Integral) or permutations < 1:
        raise ValueError(f"permutations must be a whole number, 1 or more, not {permutations!r}")
    return _test(key, x, y, checked_kernel(kernel, bandwidth, count, spacing, kernel_weights), permutations)


@functools.partial(jax.jit, static_argnames="permutations")
def _test(key: Array, x: Array, y: Array, choice: KernelChoice, permutations: int) -> TestResult:
    rows, present = pooled(x, y)
    observed = jnp.concatenate([shares(None, len(x), rows.dtype), -shares(None, len(y), rows.dtype)])
    groupings = jnp.concatenate([observed[:, None], _regroupings(key, len(x), len(y), permutations, observed)], axis=1)
    forms = column_forms(choice.kernel(rows, present), rows, groupings, groupings)
    statistic, null = forms[0], forms[1:]
    # A regrouping that ties with the observed one must count, whatever order its terms were summed in.
    extreme = null >= statistic - 100 * jnp.finfo(rows.dtype).eps * jnp.abs(forms).max()
    p_value = (1 + extreme.sum()) / (1 + permutations)
    return TestResult(statistic, jnp.where(jnp.isnan(statistic), jnp.nan, p_value), null)


def _regroupings(key: Array, first: int, second: int, count: int, observed: Array) -> Array:
    """`[rows, count]` uniform shuffles of `observed`. Dealing the rows out in turn needs no sort."""

    def deal(places: Array, turn: tuple[Array, Array]) -> tuple[Array, Array]:
        draw, rows_left = turn
        to_first = draw * rows_left < places
        return places - to_first, jnp.where(to_first, observed[0], observed[-1])

    turns = jax.random.uniform(key, (first + second, count)), jnp.arange(first + second, 0, -1)
    return jax.lax.scan(deal, jnp.full(count, first), turns)[1]

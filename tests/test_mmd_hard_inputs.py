"""Inputs on which a difference of norms in float32 goes wrong, against direct differences in float64."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxfd import joint_mmd, lmmd, mk_mmd, mmd_test
from jaxfd.mmd import quantiles
from jaxfd.mmd.rows import pooled
from tests.test_mmd import KERNELS, gram, reference, sets

KEY = jax.random.key(0)


def hard_sets(seed, trouble, d):
    x, y = sets(seed, 12, 12, d)
    rng = np.random.default_rng(seed)
    if trouble == "outlier":
        y[rng.integers(12)] = 10.0 ** rng.integers(3, 13)
    elif trouble == "near copies":
        y[:6] = x[:6] + 10.0 ** -rng.integers(2, 7) * rng.normal(size=(6, d))
    elif trouble == "far clusters":
        x[:3] += (gap := 10.0 ** rng.integers(2, 10))
        y[:2] += gap
    elif trouble == "repeats":
        x, y = x.round(), y.round()
    return x, y


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("bandwidth", "d"), [("mean", 9), ("median", 9), (3.0, 2)])
def test_offsets_scales_outliers_near_copies_and_zero_weights(kernel, bandwidth, d):
    @settings(max_examples=60, derandomize=True, deadline=None, database=None)
    @given(
        st.integers(0, 2**31),
        st.sampled_from(["none", "outlier", "near copies", "far clusters", "repeats"]),
        st.sampled_from([1e-18, 1e-3, 1.0, 1e18]),
        st.sampled_from([0.0, 30.0, 1.7e9]),
        st.sampled_from([np.float32, np.float64]),
    )
    def check(seed, trouble, scale, offset, dtype):
        x, y = (np.float64(dtype(scale * (rows + offset))) for rows in hard_sets(seed, trouble, d))
        weights = np.random.default_rng(seed).uniform(0.2, 3, 12) * (np.arange(12) != seed % 12)
        options = {"kernel": kernel, "bandwidth": bandwidth if isinstance(bandwidth, str) else bandwidth * scale**2}
        kept = x[weights > 0]
        squared = np.square(np.concatenate([kept, y])[:, None] - np.concatenate([kept, y])).sum(-1)
        if not np.median(squared[np.triu_indices(23, 1)]):  # the reference has no bandwidth then
            return
        expected, size = reference(kept, y, weights[weights > 0], **options), np.abs(gram(kept, y, **options)).mean()
        found = mk_mmd(dtype(x), dtype(y), x_weights=weights, **options)
        assert found == pytest.approx(expected, rel=1e-3, abs=3e-6 * size)

    check()


@pytest.mark.parametrize("change", [lambda r: r + 1.7e9, lambda r: r * 1e-18, lambda r: r * 1e18, lambda r: r * 1e200])
def test_no_offset_or_unit_is_seen(change):
    x, y = sets(n=50, m=60)
    labels = np.eye(2)[np.arange(110) % 2]
    calls = (
        mk_mmd,
        lambda x, y: mk_mmd(x.tolist(), y.tolist()),
        lambda x, y: lmmd(x, y, labels[:50], labels[50:]),
        lambda x, y: mmd_test(KEY, x, y, permutations=99).p_value,
    )
    for call in calls:
        assert call(change(x), change(y)) == pytest.approx(float(call(x, y)), rel=1e-4)


def test_timestamps_in_nanoseconds():
    x, y = (np.int64(100 * rows) for rows in sets())
    assert mk_mmd(x + 17 * 10**17, y + 17 * 10**17) == pytest.approx(reference(x, y), rel=1e-4)


@pytest.mark.parametrize("outlier", [9999, 1e30])
def test_one_outlier_under_the_median(outlier):
    x, y = sets(n=50, m=60, d=5)
    y += 1
    x[0] = outlier
    expected = reference(x, y, bandwidth="median")
    x, y = np.float32(x), np.float32(y)
    assert mk_mmd(x, y, bandwidth="median") == pytest.approx(expected, rel=1e-3)
    assert mmd_test(KEY, x, y, bandwidth="median", permutations=99).p_value == pytest.approx(0.01)


@pytest.mark.parametrize(("step", "rows"), [(1e-3, 200), (1e-3 / 8, 200), (1e-3, 600)])
def test_the_energy_distance_to_a_near_copy_and_its_gradient(step, rows):
    x = np.float32(np.random.default_rng(0).normal(size=(rows, 64)))
    y = x + np.float32(step * np.random.default_rng(1).normal(size=x.shape))
    options = {"kernel": "energy", "bandwidth": [1.0]}
    value, gradient = jax.jit(jax.value_and_grad(functools.partial(mk_mmd, **options)))(x, y)
    with jax.enable_x64():
        slow = jax.jit(jax.value_and_grad(functools.partial(reference, xp=jnp, **options)))
        expected, slope = jax.device_get(slow(np.float64(x), np.float64(y)))
    assert value == pytest.approx(expected, rel=0.01)
    np.testing.assert_allclose(gradient, slope, atol=0.01 * np.abs(slope).max())


@pytest.mark.parametrize("bandwidth", ["mean", 4.0])
def test_the_gradient_in_a_weight_of_zero_is_the_one_sided_derivative(bandwidth):
    x, y = sets()
    weights, both = np.float32([0, 1, 1, 1, 1, 1, 1]), np.concatenate([x[1:], y])
    fixed = 2 * both.var(0, ddof=1).sum() if bandwidth == "mean" else bandwidth
    lower, upper = (reference(x, y, np.array([step, *weights[1:]]), bandwidth=fixed) for step in (0, 1e-6))
    gradient = jax.grad(lambda weights: mk_mmd(x, y, x_weights=weights, bandwidth=bandwidth))(weights)
    assert gradient[0] == pytest.approx((upper - lower) / 1e-6, rel=1e-3)


@pytest.mark.parametrize("bad", [np.nan, -1])
def test_bad_classes_are_refused_or_give_nan(bad):
    x, y = sets()
    classes = np.eye(2)[np.arange(17) % 2]
    classes[0] = bad
    with pytest.raises(ValueError, match="x_classes must be finite"):
        lmmd(x, y, classes[:7], classes[7:])
    assert np.isnan(jax.jit(lmmd)(x, y, classes[:7], classes[7:]))


def test_an_infinite_row_gives_nan():
    x, y = sets()
    x[0, 0] = np.inf
    assert np.isnan([mk_mmd(x, y), mk_mmd(x, y, bandwidth=1.0)]).all()


def test_the_median_is_exact_across_tiles(monkeypatch):
    monkeypatch.setattr(quantiles, "TILE", 200)

    @jax.jit
    def median(rows, present):
        found, unit = pooled(rows[:9], rows[9:], present, True, None)
        return quantiles.median_squared_distance(found) * unit**2

    rows = np.float32(np.random.default_rng(0).integers(-400, 400, (520, 16)))  # whose distances do not round
    squared = np.square(rows[:, None] - rows).sum(-1)
    for count in (2, 3, 4, 519, 520):
        assert median(rows, np.arange(520) < count) == np.median(squared[np.triu_indices(count, 1)])


def test_the_joint_kernel_is_the_product_of_the_layers():
    layers = [sets(seed, d=d) for seed, d in enumerate((6, 2, 3))]
    bandwidths = ["mean", [2.0], "mean"]

    def slow(xs, ys):
        each = [gram(x, y, bandwidth=b, count=2, xp=jnp) for x, y, b in zip(xs, ys, bandwidths, strict=True)]
        kernel = each[0] * each[1] * each[2]
        return kernel[:7, :7].mean() + kernel[7:, 7:].mean() - 2 * kernel[:7, 7:].mean()

    ours = functools.partial(joint_mmd, bandwidths=bandwidths, count=2)
    found = [jax.jit(jax.value_and_grad(f, (0, 1)))(*zip(*layers, strict=True)) for f in (ours, slow)]
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-5), *found)


def clumps(key, width, rows=200):
    """A 3 x 3 grid, 10 apart."""
    place_key, noise_key = jax.random.split(key)
    return 10.0 * jax.random.randint(place_key, (rows, 2), 0, 3) + width * jax.random.normal(noise_key, (rows, 2))


def p_values(trials, width, rows, **options):
    def trial(key):
        x_key, y_key, test_key = jax.random.split(key, 3)
        x, y = clumps(x_key, 0.3, rows), clumps(y_key, width, rows + 5)
        return mmd_test(test_key, x, y, permutations=99, **options).p_value

    return np.array(jax.jit(lambda keys: jax.lax.map(trial, keys))(jax.random.split(KEY, trials)))


def test_the_adaptive_test_holds_its_level():
    found = p_values(1000, 0.3, 20, bandwidth="adaptive")
    assert 0.035 <= np.mean(found <= 0.0501) <= 0.065
    assert 0.46 <= np.mean(found <= 0.501) <= 0.54


def test_the_adaptive_test_finds_clumps_that_differ_only_in_width():
    assert np.mean(p_values(40, 0.55, 200, bandwidth="adaptive") <= 0.0501) >= 0.8
    assert np.mean(p_values(40, 0.55, 200) <= 0.0501) <= 0.2


def test_the_adaptive_test_on_ties_nan_and_a_plain_shift():
    x, y = map(np.float32, sets(n=30, m=30))
    test = functools.partial(mmd_test, KEY, bandwidth="adaptive", permutations=99)
    assert [test(0 * x, 0 * y).p_value, test(x, x).p_value, test(x, y + 1).p_value] == pytest.approx([1, 1, 0.01])
    assert np.isnan(test(x, y * np.float32(np.nan)).p_value)
    with pytest.raises(ValueError, match="chooses its own"):
        test(x, y, spacing=3)

import functools
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxfd import lmmd, mk_mmd, mmd_test
from jaxfd.mmd import tiles

KERNELS = ("gaussian", "laplacian", "imq", "energy")


@pytest.fixture(params=["whole", "tiled"])
def tiling(request, monkeypatch):
    if request.param == "tiled":
        monkeypatch.setattr(tiles, "CPU_TILE", 6)
        monkeypatch.setattr(tiles, "ACCELERATOR_TILE", 6)
    jax.clear_caches()
    yield
    jax.clear_caches()


def sets(seed=0, n=7, m=10, d=3):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)), rng.normal(0.5, 1.3, size=(m, d))


def gram(x, y, kernel="gaussian", bandwidth="mean", count=5, spacing=2.0, kernel_weights=None, xp=np):
    """The pooled kernel matrix, straight from its definition."""
    rows = xp.concatenate([x, y])
    squared = ((rows[:, None] - rows) ** 2).sum(-1)
    if isinstance(bandwidth, str):
        bandwidth = getattr(xp, bandwidth)(squared[np.triu_indices(len(rows), 1)])
        bandwidth = bandwidth if xp is np else jax.lax.stop_gradient(bandwidth)
    widths = xp.asarray(bandwidth) if np.ndim(bandwidth) else bandwidth * spacing ** (np.arange(count) - count // 2)
    scaled, eye = squared[..., None] / widths, np.eye(len(rows))[..., None]
    root = xp.sqrt(scaled + eye) * (1 - eye)
    values = {"gaussian": xp.exp(-scaled), "laplacian": xp.exp(-root), "imq": (1 + scaled) ** -0.5, "energy": -root}
    return (values[kernel] * (1 if kernel_weights is None else xp.asarray(kernel_weights))).sum(-1)


def reference(x, y, x_weights=None, y_weights=None, unbiased=False, **options):
    matrix, n = gram(x, y, **options), len(x)
    a = np.ones(n) if x_weights is None else x_weights
    b = np.ones(len(y)) if y_weights is None else y_weights

    def mean(block, left, right, distinct):
        pairs = left[:, None] * right * (1 - np.eye(len(left)) if distinct else 1)
        return (pairs * block).sum() / pairs.sum()

    within = mean(matrix[:n, :n], a, a, unbiased) + mean(matrix[n:, n:], b, b, unbiased)
    return within - 2 * mean(matrix[:n, n:], a, b, False)


@pytest.mark.parametrize(
    ("x", "y", "biased", "unbiased"),
    [
        ([[0], [1]], [[0], [1], [2]], 0.6165204688, -1.7848252267),
        ([[0], [1], [2]], [[0], [1]], 0.6165204688, -1.7848252267),
        ([[0], [1]], [[2], [3]], 4.5797964095, 2.9590719409),
    ],
)
def test_worked_values(x, y, biased, unbiased):
    assert mk_mmd(x, y) == pytest.approx(biased, abs=1e-5)
    assert mk_mmd(x, y, unbiased=True) == pytest.approx(unbiased, abs=1e-5)


def test_single_rows():
    assert mk_mmd([[0]], [[1]]) == pytest.approx(6.1862763878, abs=1e-5)
    with pytest.raises(ValueError, match="pairs of distinct rows"):
        mk_mmd([[0]], [[1]], unbiased=True)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("bandwidth", "unbiased"), [("mean", False), ("median", True)])
def test_values_and_gradients_follow_float64(tiling, kernel, bandwidth, unbiased):
    options = {"kernel": kernel, "bandwidth": bandwidth, "unbiased": unbiased}
    ours = jax.jit(jax.value_and_grad(lambda x, y, a, b: mk_mmd(x, y, x_weights=a, y_weights=b, **options), range(4)))
    slow = jax.jit(jax.value_and_grad(functools.partial(reference, xp=jnp, **options), range(4)))

    @settings(max_examples=15, derandomize=True, deadline=None, database=None)
    @given(st.integers(0, 2**31), st.sampled_from([1e-3, 1.0, 1e3]), st.sampled_from([0.0, 30.0]))
    def check(seed, scale, offset):
        weights = [np.random.default_rng(seed).uniform(0.2, 3, size) for size in (7, 10)]
        arguments = [np.float32(part) for part in (*(scale * (rows + offset) for rows in sets(seed)), *weights)]
        with jax.enable_x64():
            expected = jax.device_get(slow(*map(np.float64, arguments)))
        value, gradients = ours(*arguments)
        assert value == pytest.approx(float(expected[0]), abs=3e-5)
        for mine, theirs in zip(gradients, expected[1], strict=True):
            np.testing.assert_allclose(mine, theirs, atol=1e-3 * np.abs(theirs).max())

    check()


@pytest.mark.parametrize(
    "options",
    [
        {"count": 1},
        {"count": 4, "spacing": 3.0, "kernel_weights": [1, 0, 2, 0.5]},
        {"count": 12, "bandwidth": 0.7},
        {"kernel_weights": [5, 4, 3, 2, 1]},
        {"bandwidth": [0.5, 9.0, 2.0], "kernel_weights": [1, 2, 3]},
        {"bandwidth": "median"},
    ],
)
def test_options_in_float64(options):
    x, y = sets(n=6, m=5)
    with jax.enable_x64():
        value = mk_mmd(x, y, **options)
    assert value.dtype == np.float64
    assert float(value) == pytest.approx(reference(x, y, **options), abs=1e-11)


def test_forward_mode_curvature_and_bandwidth_gradient(tiling):
    x, y = sets()
    y[0] = x[0]  # the curvature is not zero where rows coincide
    with jax.enable_x64():
        for transform in (jax.jacfwd, jax.hessian, lambda f, wrt: jax.jacrev(jax.grad(f, wrt), wrt)):
            ours = jax.jit(transform(lambda x, b: mk_mmd(x, y, bandwidth=b), (0, 1)))(x, 3.0)
            slow = jax.jit(transform(lambda x, b: smooth_reference(x, y, b), (0, 1)))(x, 3.0)
            jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-10), ours, slow)


def smooth_reference(x, y, bandwidth):
    def mean(a, b):
        return sum(jnp.exp(-((a[:, None] - b) ** 2).sum(-1) / (bandwidth * 2.0**j)).mean() for j in range(-2, 3))

    return mean(x, x) + mean(y, y) - 2 * mean(x, y)


def test_under_vmap_and_scan(tiling):
    x, y = (np.float32(np.stack(part)) for part in zip(*map(sets, range(3)), strict=True))
    both = jax.value_and_grad(mk_mmd)
    one_by_one = [np.stack(part) for part in zip(*map(both, x, y, strict=True), strict=True)]
    for found in (jax.vmap(both)(x, y), jax.lax.map(lambda pair: both(*pair), (x, y))):
        for mine, theirs in zip(found, one_by_one, strict=True):
            np.testing.assert_allclose(mine, theirs, atol=1e-5)
    through_scan = jax.grad(lambda x: jax.lax.map(lambda pair: mk_mmd(*pair), (x, y)).sum())(x)
    np.testing.assert_allclose(through_scan, one_by_one[1], atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"unbiased": True}, {"linear": True}, {"bandwidth": "median"}])
def test_zero_weights_mask_any_padding(options):
    x, y = map(np.float32, sets())
    padded = np.insert(x, [2, 7, 7], np.array([[np.nan], [np.inf], [1e30]]), axis=0)
    mask = np.insert(np.ones(7), [2, 7, 7], 0)
    value, gradient = jax.value_and_grad(lambda x: mk_mmd(x, y, x_weights=mask, **options))(padded)
    expected, expected_gradient = jax.value_and_grad(lambda x: mk_mmd(x, y, **options))(x)
    assert value == pytest.approx(float(expected), abs=1e-5)
    np.testing.assert_allclose(gradient, np.insert(expected_gradient, [2, 7, 7], 0, axis=0), atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("bandwidth", ["mean", "median"])
def test_equal_sets_and_repeated_rows(kernel, bandwidth):
    both = jax.jit(jax.value_and_grad(functools.partial(mk_mmd, kernel=kernel, bandwidth=bandwidth)))
    mostly_one_row = np.repeat(sets()[0][:2], [7, 1], axis=0)
    for rows in (np.zeros((8, 3)), np.full((8, 3), 0.1), mostly_one_row, sets(n=8)[0]):
        value, gradient = both(rows, rows)
        assert 0 <= value < 1e-5
        assert np.isfinite(gradient).all()


def test_nan_in_is_nan_out():
    x, y = sets()
    x[0, 0] = np.nan
    assert all(np.isnan(mk_mmd(x, y, kernel=kernel)) for kernel in KERNELS)
    assert np.isnan(mmd_test(jax.random.key(0), x, y).p_value)


def test_far_from_the_origin_and_in_bfloat16():
    x, y = (np.float32(rows + 1000) for rows in sets(n=300, m=400, d=16))
    assert mk_mmd(x, y) == pytest.approx(reference(np.float64(x), np.float64(y)), rel=1e-4)
    x, y = (jnp.asarray(rows, jnp.bfloat16) for rows in sets(n=300, m=400, d=16))
    value, gradient = jax.value_and_grad(mk_mmd)(x, y)
    assert (value.dtype, gradient.dtype) == (jnp.float32, jnp.bfloat16)
    assert value == pytest.approx(reference(np.float64(x), np.float64(y)), rel=1e-4)


def test_linear_estimator():
    x, y = sets(n=8, m=8)
    matrix, even = gram(x, y), np.arange(0, 8, 2)
    terms = matrix[even, even + 1] + matrix[even + 8, even + 9] - matrix[even, even + 9] - matrix[even + 1, even + 8]
    assert mk_mmd(x, y, linear=True) == pytest.approx(terms.mean(), abs=1e-5)
    x, y = sets(n=60_001, m=40_000)
    quadratic = mk_mmd(x[:2000], y[:2000], unbiased=True, bandwidth=5.0)
    assert mk_mmd(x, y, linear=True, bandwidth=5.0) == pytest.approx(float(quadratic), abs=0.04)


@pytest.mark.parametrize(("rows", "limit"), [(20_000, 0.5e9), (50_000, 1e9)])
@pytest.mark.parametrize("bandwidth", ["mean", "median"])
def test_memory_is_linear(rows, limit, bandwidth):
    side = jax.ShapeDtypeStruct((rows, 128), jnp.float32)
    both = jax.jit(jax.value_and_grad(functools.partial(mk_mmd, bandwidth=bandwidth), (0, 1)))
    memory = both.lower(side, side).compile().memory_analysis()
    assert memory.temp_size_in_bytes + memory.argument_size_in_bytes + memory.output_size_in_bytes < limit


def test_lmmd_is_the_mean_over_shared_classes(tiling):
    x, y = sets()
    labels = np.eye(4)[[0, 0, 1, 1, 2, 2, 2]]
    guesses = np.random.default_rng(0).dirichlet(np.ones(4), 10) * [1, 1, 0, 1]

    def slow(x):
        return sum(reference(x, y, labels[:, c], guesses[:, c], xp=jnp) for c in (0, 1)) / 2

    for mine, theirs in zip(jax.value_and_grad(lmmd)(x, y, labels, guesses), jax.value_and_grad(slow)(x), strict=True):
        np.testing.assert_allclose(mine, theirs, atol=1e-5)
    assert lmmd(x, y, labels, np.eye(4)[[3] * 10]) == 0


def test_false_positives_are_at_the_level_and_a_shift_is_found():
    def p_value(key, shift):
        test_key, data_key = jax.random.split(key)
        rows = jax.random.normal(data_key, (50, 3))
        return mmd_test(test_key, rows[:20], rows[20:] + shift, permutations=199).p_value

    trials = jax.jit(jax.vmap(p_value, (0, None)))
    keys = jax.random.split(jax.random.key(0), 1000)
    under_null = trials(keys, 0.0)
    assert 0.035 <= np.mean(under_null <= 0.0501) <= 0.065
    assert 0.46 <= np.mean(under_null <= 0.501) <= 0.54
    assert np.mean(trials(keys, 1.0) <= 0.0501) > 0.95


def test_statistic_and_ties(tiling):
    x, y = sets()
    assert mmd_test(jax.random.key(0), x, y).statistic == pytest.approx(reference(x, y), abs=1e-5)
    assert mmd_test(jax.random.key(0), 0 * x, 0 * y).p_value == 1
    assert mmd_test(jax.random.key(0), x, x).p_value == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": np.zeros((32, 600, 64))}, r"x must have shape \[rows, features\], not \(32, 600, 64\)"),
        ({"y": np.zeros((0, 3))}, "y is empty"),
        ({"y": np.zeros((4, 2))}, "same number of features"),
        ({"bandwidth": 0}, "bandwidth must be positive"),
        ({"bandwidth": [1, -1]}, "bandwidth must be positive"),
        ({"bandwidth": "mode"}, "bandwidth must be 'mean'"),
        ({"kernel": "cosine"}, "kernel must be one of"),
        ({"count": 0}, "count must"),
        ({"spacing": -2}, "spacing must"),
        ({"kernel_weights": [1, 2]}, r"kernel_weights must have shape \(5,\)"),
        ({"x_weights": np.zeros(7)}, "x_weights must be finite"),
        ({"y_weights": -np.ones(10)}, "y_weights must be finite"),
    ],
)
def test_errors_name_the_argument(changes, message):
    arguments = dict(zip("xy", sets(), strict=True)) | changes
    for call in (lambda: mk_mmd(**arguments), jax.jit(lambda: mk_mmd(**arguments))):
        with pytest.raises(ValueError, match=message):
            call()


def test_import_is_light_and_changes_nothing():
    program = """
import os, sys, jax
before = dict(jax.config.values), dict(os.environ)
from jaxfd import mk_mmd, gadf
mk_mmd([[0]], [[1]])
assert before == (dict(jax.config.values), dict(os.environ))
assert not {"flax", "orbax", "tensorflow_datasets", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)

import jax
import numpy as np
import pytest

from jaxfd import front_end, gadf, gadf_dft, gasf
from jaxfd.signal.images import IMAGES, resized, segment_means
from jaxfd.signal.noise import noisy_labels, with_noise

RNG = np.random.default_rng(0)
LENGTHS_AND_SIZES = [(512, 256), (500, 256), (37, 37)]


def encoded(windows, name, size):
    chosen = front_end(name, window=windows.shape[1], **({"image_size": size} if name in IMAGES else {}))
    inputs = chosen.encoded(windows)
    assert inputs.shape[1:] == chosen.shape
    return inputs


def test_worked_fields():
    np.testing.assert_allclose(gadf([-1, 0, 1]), [[0, 1, 0], [-1, 0, 1], [0, -1, 0]], atol=1e-6)
    np.testing.assert_allclose(gasf([-1, 0, 1]), [[1, 0, -1], [0, -1, 0], [-1, 0, 1]], atol=1e-6)
    np.testing.assert_allclose(segment_means(np.arange(10.0), 4), [0.5, 3, 5.5, 8])


def by_definition(name, windows, size):
    edges = np.arange(1, size) * windows.shape[1] // size
    points = np.stack([segment.mean(1) for segment in np.split(windows, edges, axis=1)], 1)
    if name == "rp":
        return np.abs(points[:, :, None] - points[:, None])
    angles = np.arccos(2 * (points - points.min(1, keepdims=True)) / np.ptp(points, 1, keepdims=True) - 1)
    rows, columns = angles[:, :, None], angles[:, None]
    return np.sin(rows - columns) if name == "gadf" else np.cos(rows + columns)


@pytest.mark.parametrize(("length", "size"), LENGTHS_AND_SIZES)
def test_the_definitions_are_those_of_pyts(length, size):
    pytest.importorskip("pyts", reason="pyts comes with the benchmark extra")
    from pyts.approximation import PiecewiseAggregateApproximation
    from pyts.image import GramianAngularField, RecurrencePlot

    windows = np.random.default_rng(length).normal(size=(3, length))
    points = PiecewiseAggregateApproximation(None, size, overlapping=False).transform(windows)
    expected = {name: GramianAngularField(size, method=name[2]).transform(windows) for name in ("gadf", "gasf")}
    for name, images in (expected | {"rp": RecurrencePlot().transform(points)}).items():
        np.testing.assert_allclose(by_definition(name, windows, size), images, atol=1e-6)


@pytest.mark.parametrize("name", IMAGES)
@pytest.mark.parametrize(("length", "size"), LENGTHS_AND_SIZES)
def test_images_match_their_definitions(name, length, size):
    windows = np.random.default_rng(length).normal(size=(3, length))
    expected = by_definition(name.removesuffix("_dft"), windows, size)
    if name.endswith("_dft"):
        expected = np.log1p(np.abs(np.fft.fftshift(np.fft.fft2(expected), axes=(1, 2))))
    np.testing.assert_allclose(IMAGES[name](windows, size), expected, atol=2e-3 if name.endswith("_dft") else 1e-5)
    with jax.enable_x64():
        np.testing.assert_allclose(IMAGES[name](windows, size), expected, atol=1e-5)


@pytest.mark.parametrize("name", IMAGES)
def test_leading_axes_vmap_and_gradients(name):
    windows = RNG.normal(size=(3, 2, 25)).astype(np.float32)
    windows[0, 0] = 0.1
    images = IMAGES[name](windows, 10)
    assert images.shape == (3, 2, 10, 10)
    assert np.isfinite(images).all()
    np.testing.assert_allclose(jax.vmap(lambda w: IMAGES[name](w, 10))(windows), images, atol=1e-4)
    with jax.enable_x64():
        total, direction = jax.jit(lambda w: (IMAGES[name](w, 10) ** 2).sum()), RNG.normal(size=windows.shape)
        direction[0, 0] = 0
        gradient = jax.grad(total)(np.float64(windows))
        slope = (total(windows + 1e-6 * direction) - total(windows - 1e-6 * direction)) / 2e-6
        assert np.isfinite(gradient).all()
        assert (gradient * direction).sum() == pytest.approx(float(slope), rel=1e-4)


def test_constant_window():
    assert not gadf(np.full(500, 0.1), 256).any()
    assert all(np.isfinite(encoded(np.full((1, 100), 0.1), name, 16)).all() for name in ("raw", "spectrum", *IMAGES))


def test_size_is_checked():
    with pytest.raises(ValueError, match="from 1 to the window's 10 samples"):
        gadf_dft(np.arange(10), 11)


@pytest.mark.parametrize("name", ["raw", "spectrum", "gadf_dft", "rp"])
def test_network_input_ignores_amplitude_and_offset(name):
    windows = RNG.normal(size=(2, 100)).astype(np.float32)
    np.testing.assert_allclose(encoded(100 * windows + 5, name, 16), encoded(windows, name, 16), atol=1e-3)


@pytest.mark.parametrize("size", [8, 14, 32, 50])
def test_resize(size):
    images = RNG.normal(size=(2, 32, 32)).astype(np.float32)
    np.testing.assert_allclose(resized(images, size), jax.image.resize(images, (2, size, size), "linear"), atol=1e-5)


def test_signal_noise_has_the_power_asked_for():
    windows = (RNG.normal(size=(2, 50_000)) * [[1], [100]]).astype(np.float32)
    noise = with_noise(jax.random.key(0), windows, 2.0) - windows
    np.testing.assert_allclose(10 * np.log10(windows.var(1) / noise.var(1)), 2, atol=0.1)
    np.testing.assert_array_equal(with_noise(jax.random.key(0), windows, np.inf), windows)


def test_label_noise_is_uniform_and_goes_only_to_wrong_classes():
    soft = np.asarray(noisy_labels(jax.random.key(0), np.full(5000, 2), 5, 0.25))
    moved = 1 - soft[:, 2]
    np.testing.assert_allclose(np.quantile(moved, [0, 0.5, 1]), [0, 0.125, 0.25], atol=0.01)
    np.testing.assert_allclose(np.delete(soft, 2, axis=1), np.tile(moved[:, None] / 4, 4), atol=1e-6)


def test_a_column_and_a_traced_size_are_refused_and_an_offset_is_not_seen():
    signal = np.sin(np.arange(50.0))
    with pytest.raises(ValueError, match="time is the last axis"):
        gadf(signal[:, None])
    with pytest.raises(ValueError, match="static_argnames='size'"):
        jax.jit(gadf)(signal, 10)
    np.testing.assert_allclose(gadf(signal + 1.7e9), gadf(signal), atol=1e-3)

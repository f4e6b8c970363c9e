import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from safetensors.numpy import save_file

from jaxfd.errors import InputError
from jaxfd.nn import pretrained, resnet
from jaxfd.nn.cnn import CNN
from jaxfd.nn.fast import conv2d
from jaxfd.nn.fast.cnn import FastCNN
from jaxfd.nn.norm import DomainNorm
from jaxfd.nn.resnet import ResNet18
from jaxfd.runs import batch
from jaxfd.training.trainer import State


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def assert_same_with_gradients(fast, plain, *arguments):
    def both(function, *arguments):
        value, pull = jax.vjp(function, *arguments)
        return value, pull(jnp.asarray(normal(1, *value.shape)[0]))

    with jax.default_matmul_precision("highest"):
        found = [jax.tree.leaves(jax.jit(functools.partial(both, f))(*arguments)) for f in (fast, plain)]
    for mine, theirs in zip(*found, strict=True):
        np.testing.assert_allclose(mine, theirs, atol=2e-4 * np.abs(theirs).max())


@pytest.mark.parametrize(
    ("length", "filters", "taps", "depth"),
    [
        (1000, 4, 25, 3),
        (203, 5, 3, 3),
        (11, 2, 3, 2),
        (1023, 3, 8, 2),
        (601, 1, 3, 1),
        (9, 2, 25, 3),
        (50, 2, 1, 1),
        (64, 3, 2, 1),
        (700, 2, 101, 2),
    ],
)
def test_block_convolution_equals_flax(length, filters, taps, depth):
    windows, plain = normal(1, 3, length), CNN(filters, taps, depth)
    shapes = jax.eval_shape(functools.partial(plain.init, train=True), jax.random.key(0), windows)
    params = jax.tree.map(lambda leaf: 0.3 * normal(*leaf.shape) + 0.2, shapes)
    assert_same_with_gradients(
        *(functools.partial(form.apply, train=True) for form in (FastCNN(filters, taps, depth), plain)), params, windows
    )


@pytest.mark.parametrize(
    ("side", "channels", "taps", "stride"),
    [*((side, 3, 3, 1) for side in (1, 2, 3, 4, 7, 16)), (7, 3, 3, 2), (8, 3, 1, 2), (5, 3, 1, 1), (17, 1, 7, 2)],
)
def test_product_convolution_equals_lax(side, channels, taps, stride):
    arguments = normal(side, side, 2, channels), normal(taps, taps, channels, 5)
    for form in (conv2d.product_conv, conv2d.cudnn_conv):
        assert_same_with_gradients(
            functools.partial(form, stride=stride), functools.partial(resnet.plain_conv, stride=stride), *arguments
        )


@pytest.mark.parametrize("side", [7, 8])
def test_max_pool_equals_flax(side):
    assert_same_with_gradients(conv2d.max_pool, resnet.plain_pool, normal(side, side, 2, 3))


def test_domains_pass_batch_norm_apart_and_statistics_follow_the_last():
    maps, norm = normal(3, 3, 8, 5) + np.repeat([0, 10], 4)[:, None].astype(np.float32), DomainNorm(2)
    statistics = norm.init(jax.random.key(0), maps, False)["batch_stats"]

    def run(module, params, maps, **mode):
        return module.apply({"params": params, "batch_stats": statistics}, maps, mutable="batch_stats", **mode)

    def plain(params, maps):
        flax_norm = nn.BatchNorm(use_running_average=False, use_fast_variance=False)
        return jnp.concatenate([run(flax_norm, params, half)[0] for half in jnp.split(maps, 2, axis=2)], axis=2)

    params = {"scale": normal(5), "bias": normal(5) + 1}
    assert_same_with_gradients(lambda params, maps: run(norm, params, maps, train=True)[0], plain, params, maps)
    seen = run(norm, params, maps, train=True)[1]["batch_stats"]["mean"]
    np.testing.assert_allclose(seen, 0.1 * maps[:, :, 4:].mean((0, 1, 2)), rtol=1e-5)


def made_up_resnet():
    """Random weights under timm's names."""
    rng, tensors = np.random.default_rng(0), {}
    for conv, norm, shape in pretrained._layers().values():
        tensors[f"{conv}.weight"] = rng.standard_normal(shape, np.float32) / np.float32(np.sqrt(np.prod(shape[1:])))
        for name, centre in (("weight", 1), ("bias", 0), ("running_mean", 0), ("running_var", 1)):
            tensors[f"{norm}.{name}"] = rng.uniform(centre - 0.3, centre + 0.3, shape[0]).astype(np.float32)
    return tensors


def numpy_resnet(tensors, grey):
    """ResNet-18 as He et al. define it, in float64, on `[batch, channel, height, width]`."""

    def patches(maps, taps, stride):
        padded = np.pad(maps, [(0, 0), (0, 0)] + [(taps // 2, taps // 2)] * 2)
        return np.lib.stride_tricks.sliding_window_view(padded, (taps, taps), (2, 3))[:, :, ::stride, ::stride]

    def layer(maps, conv, norm, stride):
        kernel = tensors[f"{conv}.weight"]
        maps = np.tensordot(patches(maps, kernel.shape[-1], stride), kernel, ((1, 4, 5), (1, 2, 3)))
        maps = (maps - tensors[f"{norm}.running_mean"]) / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
        return (maps * tensors[f"{norm}.weight"] + tensors[f"{norm}.bias"]).transpose(0, 3, 1, 2)

    maps = layer(np.float64(grey)[:, None].repeat(3, 1), "conv1", "bn1", 2).clip(0)
    maps = patches(maps, 3, 2).max((4, 5))
    for name in (f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2)):
        stride = 2 if f"{name}.downsample.0.weight" in tensors else 1
        residual = layer(layer(maps, f"{name}.conv1", f"{name}.bn1", stride).clip(0), f"{name}.conv2", f"{name}.bn2", 1)
        shortcut = layer(maps, f"{name}.downsample.0", f"{name}.downsample.1", 2) if stride == 2 else maps
        maps = (shortcut + residual).clip(0)
    return maps


@pytest.mark.parametrize("forms", [conv2d.PRODUCTS, resnet.PLAIN], ids=["fast", "plain"])
def test_imported_trunk_equals_an_independent_forward_pass(tmp_path, forms):
    tensors, grey = made_up_resnet(), normal(2, 70, 70)
    save_file(tensors, tmp_path / "resnet.safetensors")
    variables = pretrained.trunk_variables(pretrained.weights_file(str(tmp_path / "resnet.safetensors")))
    with jax.default_matmul_precision("highest"):
        maps = jax.jit(functools.partial(ResNet18(forms).apply, train=False))(variables, grey[None])
    expected = numpy_resnet(tensors, grey)
    np.testing.assert_allclose(maps[:, :, 0].transpose(2, 3, 0, 1), expected, atol=1e-4 * expected.max())


def test_a_pretrained_trunk_starts_the_same_whatever_the_scale_of_its_kernels(tmp_path):
    """Under batch norm, kernels ten times as large would learn a hundred times as slowly."""
    tensors = made_up_resnet()
    gains = {"weight": 10, "running_mean": 10, "running_var": 100}
    larger = {
        name: values if name.endswith("weight") and values.ndim == 1 else values * gains.get(name.split(".")[-1], 1)
        for name, values in tensors.items()
    }
    trunks = []
    for name, file in (("usual", tensors), ("larger", larger)):
        save_file(file, tmp_path / name)
        trunks.append(pretrained.trunk_variables(tmp_path / name))
    jax.tree.map(functools.partial(np.testing.assert_allclose, rtol=1e-4), *trunks)
    assert trunks[1]["params"]["block1_0"]["first"]["kernel"].var() == pytest.approx(2 / (9 * 64), rel=0.01)


def test_a_pretrained_norm_starts_at_unit_scale_and_keeps_its_thresholds(tmp_path):
    tensors = made_up_resnet()
    tensors["bn1.weight"] *= 3
    save_file(tensors, tmp_path / "resnet")
    norm = pretrained.with_unit_norms(pretrained.trunk_variables(tmp_path / "resnet"))["params"]["stem"]["norm"]
    assert np.square(norm["scale"]).mean() == pytest.approx(1)
    np.testing.assert_allclose(norm["bias"] / norm["scale"], tensors["bn1.bias"] / tensors["bn1.weight"], rtol=1e-5)


def test_the_early_stages_start_from_the_file_and_the_rest_as_from_scratch(tmp_path):
    save_file(made_up_resnet(), tmp_path / "resnet")
    layers = pretrained.first_layers(str(tmp_path / "resnet"))
    scratch = dict.fromkeys(["stem", "block0_1", "block1_1", "block2_0", "block3_1"], "random")
    state = State(**dict.fromkeys(State._fields))
    state = state._replace(params={"network": {"trunk": scratch}}, collections={"batch_stats": {"trunk": scratch}})
    started = batch._with_trunk(state, layers)
    for trunk in (started.params["network"]["trunk"], started.collections["batch_stats"]["trunk"]):
        assert [name for name in scratch if trunk[name] == "random"] == ["block2_0", "block3_1"]


def test_weights_replaced_under_the_same_name_are_noticed(tmp_path):
    (path := tmp_path / "resnet").write_text("old")
    before = pretrained.weights_hash(str(path))
    path.write_text("new")
    assert pretrained.weights_hash(str(path)) != before


def test_a_hub_is_asked_once_so_that_all_runs_get_the_same_weights(monkeypatch):
    revisions = iter(["first", "second"])
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *names: next(revisions))
    assert [pretrained.weights_file("made/up").name for _ in range(2)] == ["first", "first"]


def test_wrong_pretrained_files_are_refused(tmp_path):
    save_file({"conv1.weight": normal(8, 3, 7, 7)}, tmp_path / "small.safetensors")
    (tmp_path / "page.safetensors").write_text("<html>")
    for name in ("small", "page"):
        with pytest.raises(InputError, match="not a safetensors file of ResNet-18"):
            pretrained.trunk_variables(tmp_path / f"{name}.safetensors")
    with pytest.raises(InputError, match="neither a file nor a model name"):
        pretrained.weights_file("weights/missing.safetensors")

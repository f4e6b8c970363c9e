"""What every method must do, and the penalties that can be worked by hand."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxfd
from jaxfd.frontends.catalogue import FRONT_ENDS
from jaxfd.methods.adversarial import reverse_gradient
from jaxfd.methods.catalogue import METHODS
from jaxfd.methods.classical.svm import Classical
from jaxfd.methods.coral import covariance_gap
from jaxfd.methods.mkdcan import disagreement

WITH_THEIR_OWN_SHIFT = ("adabn", "mcc")  # in test_baselines.py
ADAPTING = [
    name
    for name, method in METHODS.items()
    if method.adapts and not isinstance(method, Classical) and name not in WITH_THEIR_OWN_SHIFT
]
ADAM = optax.adam(0.01, b1=0.5)
ONE_OF_EACH_FRONT_END = {kind: name for name, kind in reversed(FRONT_ENDS.items())}.values()


def accepts(method, encoding):
    pinned = (method.pinned or {}).get("encoding", encoding)
    return pinned == encoding and encoding in (method.encodings or [encoding])


class Flat(nn.Module):
    @nn.compact
    def __call__(self, inputs):
        rows = inputs.reshape(len(inputs), -1)
        return nn.relu(nn.Dense(32)(nn.LayerNorm()(rows)))


class WithMaps(nn.Module):
    @nn.compact
    def __call__(self, inputs):
        maps = nn.Conv(2, (1,))(inputs.reshape(len(inputs), -1, 1))
        return nn.BatchNorm(momentum=0.8)(Flat()(maps))


def tone(label, take):
    """A tone whose pitch, and whose rhythm, is its class."""
    time, rng = np.arange(4096), np.random.default_rng([label, take])
    carrier = np.sin(2 * np.pi * (0.031, 0.153)[label] * time) * (1.5 + np.sin(time / (9, 4)[label]))
    return carrier + 0.1 * rng.normal(size=len(time))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [(name, encoding) for encoding in ONE_OF_EACH_FRONT_END for name in METHODS if accepts(METHODS[name], encoding)],
)
def test_every_method_fits_and_predicts_with_every_front_end(name, encoding):
    jaxfd.register_network("flat", WithMaps() if name in ("adabn", "mixstyle") else Flat())
    sizes = {
        "window": 64,
        "image_size": 16,
        "windows_per_class": 32,
        "test_windows_per_class": 2,
        "steps": 100,
        "batch": 16,
        "adapt_batch": 16,
    }
    recipe = {
        "network": "flat",
        "encoding": encoding,
        "dropout": 0,
        "shift": "none",
        "clip_norm": 5,
        "schedule": "cosine",
    }
    recipe |= {"rounds": 1, "learning_rate": 0.05}
    labelled, target = [tone(label, 0) for label in (0, 1)], [tone(label, 1) for label in (0, 1)]
    facts = {"target": target, "rpm": 3000, "bearing": "6205" if FRONT_ENDS[encoding].reads_geometry else None}
    if METHODS[name].trains_on_target_labels:
        with pytest.raises(jaxfd.InputError, match="needs target labels"):
            jaxfd.fit(labelled, ["a", "b"], 12_000, method=name, **facts | sizes | recipe)
        return
    model = jaxfd.fit(labelled, ["a", "b"], 12_000, method=name, seeds=1, **facts | sizes | recipe)
    model.save("model")
    model = jaxfd.load("model")
    for label, expected in enumerate("ab"):
        verdict = model.predict(tone(label, 2), 12_000, rpm=3000)
        assert (model.record.method, model.front_end.encoding, verdict.prediction) == (name, encoding, expected)
        assert verdict.window_agreement > 0.9


@pytest.mark.parametrize("name", ADAPTING)
def test_each_penalty_mends_a_shift_that_source_only_fails(name):
    """Both features tell the class in the source. In the target the second is noise, or for k-means has moved."""
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    source, target = 0.3 * rng.normal(size=(2, 400, 2)) + (2 * labels - 1)[:, None]
    target[:, 1] = target[:, 1] + 2.3 if name == "order_da" else (8 if name == "mkdcan" else 5) * rng.normal(size=400)
    network = nn.Sequential([nn.Dense(16), nn.relu]) if name == "order_da" else nn.Dense(1)
    options = {"method": name, "optimiser": ADAM, "steps": 400, "seeds": 5, "domains": np.arange(400) // 200}

    def accuracy(weight):
        """The median seed's: an adversarial game is lost by about one in ten, and rounding decides which."""
        runs = jaxfd.train(network, source, labels, target, adapt_weight=weight, **options)
        return np.median(np.mean(runs.probabilities(target).argmax(-1) == labels, axis=1))

    assert accuracy(0) < 0.85
    assert accuracy(3) > 0.92


def test_worked_penalties():
    probs = jnp.array([[[1.0, 0.0]], [[0.5, 0.5]], [[0.0, 1.0]]])
    assert disagreement(probs) == pytest.approx((0.5 + 1 + 0.5) / 3)
    assert disagreement(probs[:1]) == 0
    assert covariance_gap(jnp.array([[0.0, 0.0], [2.0, 0.0]]), jnp.ones((2, 2))) == pytest.approx(2**2 / (4 * 2**2))
    assert jax.value_and_grad(reverse_gradient)(2.0, 0.5) == (2, -0.5)

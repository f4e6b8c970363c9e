import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxfd.methods import METHODS, View
from jaxfd.methods.adversarial import reverse_gradient
from jaxfd.methods.base import Survey, ramp
from jaxfd.methods.coral import covariance_gap
from jaxfd.methods.mkdcan import disagreement
from jaxfd.settings import resolve
from jaxfd.training.problem import Problem
from jaxfd.training.run import Inputs, Trainer
from jaxfd.training.sweep import Program, even_width, scan_length, stacked
from jaxfd.training.trained import TrainedNetwork, flattened
from tests.support import TINY, tone_problem, tones

NETWORK_METHODS = [
    name for name, method in METHODS.items() if not hasattr(method, "projection") and "order" not in name
]


def setup(name, seed=0, **changes):
    method = METHODS[name]
    settings = resolve("noisy_da", "sim", method.defaults, TINY, changes, method.pinned)
    problem = tone_problem(2 if method.head_per_source else 1)
    trainer = Trainer(method, settings.static(), len(problem.source), classes=3)
    return trainer, Inputs(np.uint32(seed), settings.of_kind("traced"), problem)


@functools.partial(jax.jit, static_argnums=(0, 2))
def trained(trainer, inputs, steps):
    return trainer.advance(trainer.init(inputs), inputs, steps)


@pytest.mark.parametrize("name", NETWORK_METHODS)
def test_every_method_learns_a_toy_problem(name):
    trainer, inputs = setup(name, steps=300, batch=24, adapt_batch=24, snr_db=10, dropout=0.1, dense=32, filters=8)
    state, terms = trained(trainer, inputs, 300)
    assert np.isfinite(list(terms.values())).all()
    assert (len(terms) > 1) == METHODS[name].adapts
    test = tones(np.random.default_rng(1), 100, noise=0.3)
    probs, _ = TrainedNetwork(trainer.network, flattened(state.variables())).outputs(test.values)
    assert np.mean(probs.argmax(1) == test.labels) > 0.9


def test_training_has_no_field_for_target_labels():
    assert Problem._fields == ("source", "labels", "counts", "target")
    assert "target_labels" not in View._fields + Survey._fields


def test_source_only_never_reads_the_target():
    trainer, inputs = setup("cnn")
    poisoned = inputs._replace(problem=inputs.problem._replace(target=np.nan * inputs.problem.target))
    jax.tree.map(np.testing.assert_array_equal, trained(trainer, inputs, 4), trained(trainer, poisoned, 4))


def test_sources_take_turns_and_padding_is_never_drawn():
    trainer, inputs = setup("mkdcan", adapt_batch=500)
    batches = [trainer.draw(jax.random.key(step), jnp.array(step), inputs) for step in range(3)]
    assert [int(batch.head) for batch in batches] == [0, 1, 0]
    assert inputs.problem.counts.tolist() == [60, 50]
    assert (batches[1].windows.std(-1) > 0.1).all()


@pytest.mark.parametrize("vmap", [False, True])
def test_a_seed_is_the_same_alone_and_in_a_sweep(vmap):
    trainer, inputs = setup("noisy_da")

    def sweep(seeds):
        program, runs = (
            Program(trainer, inputs, len(seeds), 3, vmap),
            stacked([inputs._replace(seed=np.uint32(s)) for s in seeds]),
        )
        return jax.tree.leaves(program.advance(program.init(runs), runs)[0].params)

    for alone, together in zip(sweep([3]), sweep(range(8)), strict=True):
        np.testing.assert_allclose(alone[0], together[3], atol=1e-5)
        assert not np.array_equal(together[2], together[3])


def test_traced_settings_share_a_trainer_and_take_effect():
    (noisy, with_noise), (clean, without) = setup("noisy_da"), setup("mkmmd", learning_rate=0.0)
    assert noisy == clean != setup("cnn")[0]
    start = jax.jit(clean.init)(without).params
    jax.tree.map(np.testing.assert_array_equal, trained(clean, without, 4)[0].params, start)
    assert not np.array_equal(*(jax.tree.leaves(p)[0] for p in (trained(noisy, with_noise, 4)[0].params, start)))


def test_a_pretrained_trunk_learns_at_a_tenth_of_the_rate():
    trainer, inputs = setup("cnn", learning_rate=1.0)
    slowed = dataclasses.replace(trainer, static=dataclasses.replace(trainer.static, pretrained="weights"))
    start = jax.jit(trainer.init)(inputs).params["network"]
    fast, slow = (
        jax.tree.map(jnp.subtract, trained(t, inputs, 1)[0].params["network"], start) for t in (trainer, slowed)
    )
    np.testing.assert_allclose(slow["trunk"]["conv0"]["bias"], fast["trunk"]["conv0"]["bias"] / 10, rtol=1e-4)
    np.testing.assert_allclose(slow["classifier0"]["bias"], fast["classifier0"]["bias"], rtol=1e-4)


def test_worked_penalties():
    probs = jnp.array([[[1.0, 0.0]], [[0.5, 0.5]], [[0.0, 1.0]]])
    assert disagreement(probs) == pytest.approx((0.5 + 1 + 0.5) / 3)
    assert disagreement(probs[:1]) == 0
    assert covariance_gap(jnp.array([[0.0, 0.0], [2.0, 0.0]]), jnp.ones((2, 2))) == pytest.approx(2**2 / (4 * 2**2))
    progress = np.array([0, 0.1, 1])
    np.testing.assert_allclose(ramp(progress), 2 / (1 + np.exp(-10 * progress)) - 1, atol=1e-6)
    assert jax.value_and_grad(reverse_gradient)(2.0, 0.5) == (2, -0.5)


def test_scan_lengths_and_widths():
    assert [scan_length(steps) for steps in (1, 7, 50, 500, 503)] == [1, 1, 5, 20, 1]
    assert [even_width(9, most) for most in (1, 4, 8, 64)] == [1, 3, 5, 9]

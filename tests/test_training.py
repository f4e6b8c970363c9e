import dataclasses
import functools

import chex
import flax.linen as nn
import jax
import jax.flatten_util
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxfd
from jaxfd.methods import Method, View
from jaxfd.methods.base import Survey
from jaxfd.runs.recipe import resolve, trainer_of
from jaxfd.training import sweep
from jaxfd.training.data import TrainingData
from jaxfd.training.program import Program, Seeded, Shapes
from jaxfd.training.trainer import RAMPS
from tests.support import TINY, tones

KEY = jax.random.key(0)
SOURCE, LABELS = tones(np.random.default_rng(0), 110)
TARGET, _ = tones(np.random.default_rng(1), 60, noise=0.3)
DOMAINS = np.repeat([0, 1], [60, 50])


def setup(name, **changes):
    recipe = resolve("noisy_da", "sim", name, TINY, changes)
    data = TrainingData.of(SOURCE, LABELS, TARGET, DOMAINS, recipe.method.head_per_source)
    return trainer_of(recipe.method, recipe.settings, classes=3, sources=2), data


@functools.partial(jax.jit, static_argnums=2)
def trained(trainer, data, steps):
    return jax.lax.scan(lambda state, _: trainer.step(KEY, state, data), trainer.init(KEY, data), length=steps)[0]


def test_training_has_no_field_for_target_labels():
    assert TrainingData._fields == ("source", "labels", "domains", "counts", "target")
    assert "target_labels" not in View._fields + Survey._fields


def test_source_only_never_reads_the_target():
    trainer, data = setup("cnn")
    poisoned = data._replace(target=np.nan * data.target)
    chex.assert_trees_all_equal(trained(trainer, data, 1), trained(trainer, poisoned, 1))


def test_sources_take_turns_and_padding_is_never_drawn():
    trainer, data = setup("mkdcan", adapt_batch=500)
    batches = [jax.jit(type(trainer).draw)(trainer, jax.random.key(step), step, data) for step in range(3)]
    assert [(int(batch.head), *set(batch.domains.tolist())) for batch in batches] == [(0, 0), (1, 1), (0, 0)]
    assert data.counts.tolist() == [60, 50]
    assert (batches[1].rows.std(-1) > 0.1).all()


def params_after(seeds, steps=(4,), vmap=False, **settings):
    trainer, data = setup("noisy_da", **settings)
    runs, states = [Seeded.of(seed, trainer) for seed in seeds], None
    for count in steps:
        program = Program(Shapes.of(runs[0], data), len(runs), count, vmap=vmap)
        inputs = program.placed(runs), program.placed([data] * len(runs))
        states = program.advance(states or program.init(*inputs), *inputs)[0]
    return program, [jax.flatten_util.ravel_pytree(program.one_run(states, n).params)[0] for n in range(len(runs))]


def test_a_seed_is_the_same_alone_and_in_a_sweep():
    (alone,), together = params_after([3])[1], params_after(range(8), vmap=True)[1]
    np.testing.assert_allclose(alone, together[3], atol=1e-5)
    assert not np.array_equal(together[2], together[3])


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="a GPU has no thread for each run")
@pytest.mark.parametrize("cores", [1, 5])
def test_on_a_cpu_no_width_or_stretch_of_steps_changes_a_bit_or_compiles_again(monkeypatch, cores):
    first, (alone,) = params_after([3])
    monkeypatch.setattr("joblib.cpu_count", lambda: cores)
    second, together = params_after(range(5), steps=(1, 3))
    assert (first.code, sweep.default_width(Shapes.of(Seeded.of(0, setup("cnn")[0]), setup("cnn")[1]))) == (
        second.code,
        cores,
    )
    np.testing.assert_array_equal(alone, together[3])


def test_runs_that_take_a_fourier_transform_go_one_at_a_time():
    assert params_after([0, 1], encoding="spectrum", network="mlp")[0].code.runs_alone
    assert not params_after([0, 1])[0].code.runs_alone


def test_traced_settings_share_a_program_and_take_effect():
    (noisy, data), (still, _) = setup("noisy_da"), setup("mkmmd", learning_rate=0.0)
    assert jax.tree.structure(noisy) == jax.tree.structure(still) != jax.tree.structure(setup("cnn")[0])

    @jax.jit
    @chex.assert_max_traces(1)
    def change(trainer):
        start = trainer.init(KEY, data)
        return optax.tree.norm(optax.tree.sub(trainer.step(KEY, start, data)[0].params, start.params))

    assert change(still) == 0 < change(noisy)


def test_ramps_scan_lengths_and_widths():
    progress = np.array([0, 0.1, 1])
    np.testing.assert_allclose(RAMPS["sigmoid"](progress), 2 / (1 + np.exp(-10 * progress)) - 1, atol=1e-6)
    assert [sweep.scan_length(steps) for steps in (1, 7, 50, 500, 503)] == [1, 1, 5, 20, 1]
    assert [sweep.even_width(9, most) for most in (1, 4, 8, 64)] == [1, 3, 5, 9]


class Normed(nn.Module):
    """With a convolution, batch norm, dropout, a random stream of its own, and features that are not flat."""

    @nn.compact
    def __call__(self, rows, training):
        maps = nn.BatchNorm(use_running_average=not training, momentum=0.8)(nn.Conv(6, (9,))(rows))
        maps += 0.01 * jax.random.normal(self.make_rng("jitter"), maps.shape) if training else 0
        return nn.Dropout(0.1)(nn.relu(maps).mean(1, keepdims=True))


def test_any_module_on_rows_of_any_shape():
    def two_channels(rows):
        return np.stack([rows, -rows], axis=-1)

    test, truth = tones(np.random.default_rng(2), 50)
    runs = jaxfd.train(
        Normed(), two_channels(SOURCE), LABELS, two_channels(TARGET), optimiser=optax.adam(0.03), steps=60, seeds=[7, 2]
    )
    probs = runs.probabilities(two_channels(test))
    assert (probs.shape, runs.features(two_channels(test)).shape) == ((2, 50, 3), (2, 50, 6))
    assert (probs.argmax(-1) == truth).mean() > 0.95
    np.testing.assert_array_equal(runs.probabilities(two_channels(test[:1])), probs[:, :1])
    assert runs.losses["mmd"].shape == (2, 10)
    with pytest.raises(jaxfd.InputError, match=r"must have the shape \(64, 2\), not \(64,\)"):
        runs.probabilities(test)


def test_train_is_the_pure_functions_in_one_program():
    traces = []

    @dataclasses.dataclass(frozen=True)
    class Counting(Method):
        """It keeps a count of the rows that it has seen, by class."""

        def first_state(self, dim):
            return jnp.zeros(self.classes)

        def next_state(self, view):
            traces.append(view.source_logits.shape + view.target_logits.shape)
            return view.state + jax.nn.one_hot(view.source_labels, self.classes).sum(0)

    options = {"method": Counting(), "optimiser": optax.lion(0.01), "steps": 5, "batch": 4}
    runs = jaxfd.train(nn.Dense(4), SOURCE, LABELS, TARGET, seeds=3, **options)
    assert traces == [(4, 3, 4, 3)]
    assert runs.state.method.sum(1).tolist() == [20] * 3
    trainer, key = jaxfd.Trainer.of(nn.Dense(4), 3, **options), jax.random.key(2)
    data = jaxfd.TrainingData.of(SOURCE, LABELS, TARGET)
    state, step = jax.jit(trainer.init)(key, data), jax.jit(chex.assert_max_traces(trainer.step, 1))
    for _ in range(5):
        state, _ = step(key, state, data)
    np.testing.assert_allclose(trainer.probabilities(state, TARGET), runs.probabilities(TARGET)[2], atol=1e-5)


def test_rows_are_changed_only_by_a_front_end():
    def probabilities(rows, **more):
        return jaxfd.train(nn.Dense(4), SOURCE, LABELS, method="cnn", steps=1, **more).probabilities(rows)

    assert np.abs(probabilities(TARGET) - probabilities(10 * TARGET)).max() > 0.1
    raw = jaxfd.front_end("raw")
    np.testing.assert_allclose(
        probabilities(TARGET, front_end=raw), probabilities(10 * TARGET, front_end=raw), atol=1e-5
    )


def test_an_optimiser_with_a_line_search():
    runs = jaxfd.train(nn.Dense(4), SOURCE[:, :2], SOURCE[:, 0] > 0, method="cnn", optimiser=optax.lbfgs(), steps=3)
    assert (runs.probabilities(SOURCE[:, :2]).argmax(-1) == (SOURCE[:, 0] > 0)).mean() > 0.9


def test_a_diverged_seed_is_named_and_gives_no_answer():
    with pytest.warns(jaxfd.JaxfdWarning, match=r"seeds \[0\] diverged"):
        runs = jaxfd.train(nn.Dense(4), 1e30 * SOURCE, LABELS, method="cnn", optimiser=optax.sgd(1e30), steps=3)
    assert np.isnan(runs.probabilities(TARGET)).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": LABELS[:-1]}, "one for each row of `source`"),
        ({"labels": LABELS - 1}, "whole numbers from 0"),
        ({"labels": 0 * LABELS}, "2 to 100,000 classes"),
        ({"target": TARGET[:, :5]}, "`target`'s rows are as `source`'s"),
        ({"target": np.full((3, 64), np.nan)}, "row 0 of `target` holds NaN"),
        ({"target": None}, "adapts to a `target`"),
        ({"network": nn.Dense}, "an instance of a flax.linen.Module"),
        ({"network": nn.Conv(4, (3,))}, "depend on the other rows"),
        ({"optimiser": "adam"}, "an optax optimiser"),
        ({"method": "svm"}, "does not adapt a network"),
        ({"seeds": 0}, "`seeds` is a count"),
        ({"steps": 0}, "`steps` must be between"),
        ({"learning_rate": 1}, "no option 'learning_rate'"),
        ({"label_noise": 0.2}, "`label_noise` does not apply"),
        ({"front_end": jaxfd.front_end("orders")}, "needs each window's sample rate and rpm"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises(jaxfd.InputError, match=message):
        jaxfd.train(**{"network": nn.Dense(4), "source": SOURCE, "labels": LABELS, "target": TARGET} | changes)

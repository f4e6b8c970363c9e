"""A user's own methods and networks."""

import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import flax.linen as nn
import jax
import numpy as np
import pytest

import jaxfd as library
from jaxfd.identity import Static, fingerprint
from jaxfd.methods import Method, register
from jaxfd.runs.folder import RunFolder
from jaxfd.studies.pickling import pickled
from tests.children import Child
from tests.support import TINY, TINY_FLAGS, read_csv
from tests.test_fit import assert_export_agrees

PLUGIN = """
import dataclasses

import flax.linen as nn
import jax.numpy as jnp

import jaxfd
from jaxfd.methods import Method, register

POWER = 2


def gap(view):
    return jnp.abs(view.source_features.mean(0) - view.target_features.mean(0)) ** POWER


@dataclasses.dataclass(frozen=True)
class MeanMatch(Method):
    scale: float = 1

    def penalties(self, view, weight):
        "Pull the means together."
        return {"gap": self.scale * weight * gap(view).mean()}


class Small(nn.Module):
    units: int = 8

    @nn.compact
    def __call__(self, rows):
        return nn.relu(nn.Dense(self.units)(rows))


register("mean_match", MeanMatch())
jaxfd.register_network("small", Small())
"""
STUDY = "noisy-da", *TINY_FLAGS, "--plugin", "mine.py", "--network", "small", "--method", "mean_match", "--out", "out"


@pytest.fixture
def plugin():
    Path("mine.py").write_text(PLUGIN)
    return Path("mine.py")


def test_options_are_stored_and_swept(jaxfd, refused, plugin):
    jaxfd(*STUDY, "--method", "cnn", "--seeds", 1, "--vary", "mean_match.scale=0,0.5")
    rows = read_csv(Path("out/results.csv"))
    assert [(row["method"], row["mean_match.scale"]) for row in rows] == [
        ("cnn", ""),
        ("mean_match", "0.0"),
        ("mean_match", "0.5"),
    ]
    _, off, on = RunFolder("out").results()
    assert off.curve[-1]["gap"] == 0 < on.curve[-1]["gap"]
    assert json.loads((RunFolder("out").place(on) / "run.json").read_text())["settings"]["mean_match.scale"] == 0.5
    assert "no option 'size': choose from scale" in refused(*STUDY, "--vary", "mean_match.size=1")
    assert "mean_match scale=1.0" in " ".join(jaxfd("methods", "--plugin", plugin).split())


def test_changed_code_or_options_never_get_the_old_scores(jaxfd, refused, plugin):
    table = jaxfd(*STUDY, "--seeds", 1)
    edits = {
        ("scale: float = 1", "scale: float = 3"): "`mean_match.scale` 1.0, where this command has 3.0",
        ("POWER = 2", "POWER = 1"): "runs of mean_match with other code",
        ("gap(view).mean()", "gap(view).sum()"): "runs of mean_match with other code",
        ("nn.relu", "nn.tanh"): "runs of the network small with other code",
        ("Small())", "Small(9))"): "runs of the network small with other code",
    }
    for edit, message in edits.items():
        plugin.write_text(PLUGIN.replace(*edit))
        assert message in refused(*STUDY, "--seeds", 1)
    plugin.write_text("# A comment changes nothing.\n" + PLUGIN.replace("Pull the means", "Nor do words: pull"))
    status, printed = Child(*STUDY, "--seeds", 1).wait()
    assert (status, table in printed, "[1/1]" in printed) == (0, True, False)


class Scaled(Method):
    def __init__(self, scale):
        self.scale = scale

    def penalties(self, view, weight):
        return {"scale": self.scale + 0 * weight}


def test_options_set_in_init_keep_methods_apart():
    for name, scale in (("low", 0.0), ("low", 1.0), ("high", 2.0)):  # as when a notebook's cell is run again
        register(name, Scaled(scale))
    library.register_network("dense", nn.Dense(4))
    study = library.Study(["sim_A_B"], ["low", "high"], 1, TINY | {"network": "dense"})
    assert [run.curve[0]["scale"] for run in library.run_study(study, "out")] == [1, 2]
    register("low", Scaled(3.0))
    with pytest.raises(library.InputError, match="runs of low with other code or options"):
        library.run_study(study, "out")


def test_what_tells_two_parts_apart():
    @dataclasses.dataclass(frozen=True)
    class Weighted(Method):
        weights: object

    def layers(activation, spread):
        return nn.Sequential([nn.Dense(4, kernel_init=nn.initializers.normal(spread)), activation])

    def parts():
        methods = [Weighted(value) for value in ([1], [2], np.ones(2000), np.r_[np.ones(1999), 2], jax.numpy.ones(3))]
        return [*methods, layers(nn.relu, 1), layers(nn.relu, 2), layers(nn.gelu, 1), layers(lambda x: x + 1, 1)]

    assert len({*map(fingerprint, parts()), *map(fingerprint, parts())}) == len(parts())
    assert len({*map(Static, parts()), *map(Static, parts())}) == len(parts())


def annotated_method():
    @dataclasses.dataclass(frozen=True)
    class Weighted(Method):
        weight: float = 1

    return Weighted()


def method_with_names_that_only_a_type_checker_has():
    @dataclasses.dataclass(frozen=True)
    class Weighted(Method):
        weight: Unimported = 1  # noqa: F821

        def doubled(self, rows: Unimported) -> Unimported:  # noqa: F821
            return 2 * rows

    return Weighted()


def network_with_names_that_only_a_type_checker_has():
    class Dropping(nn.Module):
        @nn.compact
        def __call__(self, rows: Unimported, train: bool):  # noqa: F821
            return nn.Dense(4)(nn.Dropout(0.1)(rows.reshape(len(rows), -1), deterministic=not train))

    return Dropping()


@pytest.mark.parametrize(
    "part",
    [annotated_method, method_with_names_that_only_a_type_checker_has, network_with_names_that_only_a_type_checker_has],
)
def test_a_part_with_annotations_is_the_same_once_sent_to_a_job(part):
    sent = subprocess.run(
        [
            sys.executable,
            "-c",
            "import pickle, sys, jaxfd.identity as i; print(i.fingerprint(pickle.load(sys.stdin.buffer)))",
        ],
        input=pickled(part()),
        capture_output=True,
        check=True,
    )
    assert sent.stdout.decode().strip() == fingerprint(part())


def test_a_network_may_be_annotated_with_names_that_only_a_type_checker_has():
    library.register_network("dropping", network_with_names_that_only_a_type_checker_has())
    (run,) = library.run_study(library.Study(["sim_A_B"], ["cnn"], 1, TINY | {"network": "dropping"}), "out")
    assert run.status == "ok"


def test_a_network_in_a_fit_a_saved_model_and_an_export(jaxfd, refused, plugin):
    jaxfd("example", "pumps")
    flags = "--plugin", plugin, "--network", "small", "--optimiser", "adam", "--seeds", 1, *TINY_FLAGS
    jaxfd("fit", "pumps/recordings.csv", "--out", "model", *flags)
    jaxfd("export", "model", "--plugin", plugin)
    assert_export_agrees(library.load("model"), Path("model/model.jax"))
    predict = "predict", "model", "pumps/simulated_next_week.csv"
    assert "simulated_next_week.csv" in jaxfd(*predict, "--plugin", plugin)
    plugin.write_text(PLUGIN.replace("nn.relu", "nn.tanh"))
    assert "is not the one that this model was trained with" in refused(*predict, "--plugin", plugin)
    for table in (library.nn.catalogue.NETWORKS, library.nn.catalogue.MODULES):
        del table["small"]
    assert "as a --plugin file does" in refused(*predict)


def test_bad_plugins_and_names(refused, plugin):
    assert "--plugin" in refused("methods", "--plugin", "missing.py")
    plugin.write_text("import os\nos.nothing\n")
    assert "mine.py failed at line 2: AttributeError" in refused("methods", "--plugin", plugin)
    for name, message in (("cnn", "one of jaxfd's own"), ("My net", "lower-case letters")):
        with pytest.raises(library.InputError, match=message):
            register(name, Method())
        with pytest.raises(library.InputError, match=message):
            library.register_network(name, nn.Dense(1))

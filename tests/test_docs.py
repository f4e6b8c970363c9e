import doctest
import importlib
import runpy
from pathlib import Path

import pytest

from jaxfd.methods import METHODS
from jaxfd.settings import FIELDS, flag
from tests.support import TINY_FLAGS, read_csv

DOCS = Path(__file__).parent.parent / "docs"


def example(name, page):
    """Run an example that a page shows in full."""
    path = DOCS / "examples" / f"{name}.py"
    assert path.read_text().split('"""\n\n', 1)[1] in (DOCS / page).read_text(encoding="utf-8")
    return runpy.run_path(str(path))


def test_mmd_as_a_loss():
    assert example("flax_loss", "mmd.md")["loss"] < 0.2


def test_drift():
    found = example("drift_test", "mmd.md")
    assert found["drifted"].p_value < 0.01 < found["steady"].p_value


def test_a_method_from_another_project(jaxfd):
    try:
        results = example("my_method", "studies.md")["results"]
    finally:
        METHODS.pop("mean_match", None)
    assert [(run.status, "mean_gap" in run.curve[0]) for run in results] == [("ok", False)] * 2 + [("ok", True)] * 2
    assert "mean_match" in jaxfd("report", "runs/mean_match")


def test_the_tutorial(jaxfd, refused, tmp_path):
    jaxfd("example", "pumps")
    assert "is not empty" in refused("example", "pumps")
    jaxfd("fit", "pumps/recordings.csv", "--out", "model", "--seeds", 1, *TINY_FLAGS)
    assert [row["path"] for row in read_csv(tmp_path / "model/verdicts.csv")] == [
        f"simulated_pump_{n}.csv" for n in "1234"
    ]
    assert "simulated_next_week.csv" in jaxfd("predict", "model", "pumps/simulated_next_week.csv")


@pytest.mark.parametrize("module", ["mmd.estimators", "mmd.two_sample", "transforms.images", "evaluation.scores"])
def test_docstrings(module):
    failed, attempted = doctest.testmod(importlib.import_module(f"jaxfd.{module}"))
    assert (failed, bool(attempted)) == (0, True)


@pytest.mark.parametrize("command", ["noisy-da", "mkdcan", "fit"])
def test_help_lists_every_setting(command, jaxfd, capsys):
    with pytest.raises(SystemExit):
        jaxfd(command, "--help")
    text = capsys.readouterr().out
    assert all(flag(name) in text for name in FIELDS)

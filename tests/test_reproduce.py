import dataclasses
import runpy
import shutil
from pathlib import Path

import pytest

from experiments.pages import with_block
from experiments.reproduce import parts, sitting, tables
from experiments.reproduce.rows import Rows, settings_digest
from jaxfd.datasets.tasks import parse_tasks
from jaxfd.studies.plan import Study, variants
from tests.support import TINY, read_csv

TRIAL = Study(["sim_A_B"], ["noisy_da"], 1, TINY)


@pytest.fixture
def reproduce(monkeypatch, capsys):
    def run(study, *flags):
        monkeypatch.setitem(parts.PARTS, "trial", study)
        monkeypatch.setattr("sys.argv", ["reproduce", "--only", "trial", "--results", "rows", *flags])
        runpy.run_module("experiments.reproduce", run_name="__main__")
        return capsys.readouterr()

    return run


def test_a_sitting_ends_on_time_and_the_next_needs_only_the_rows(reproduce, monkeypatch):
    path, checks = Path("rows/trial/results.csv"), iter(range(3))
    assert "time is up" in reproduce(TRIAL, "--minutes", "1e-9").out
    with monkeypatch.context() as patch:
        patch.setattr(sitting, "time", type("Clock", (), {"monotonic": lambda: 1e18 * next(checks)}))
        assert "time is up" in reproduce(TRIAL, "--minutes", "1").out
    assert not path.exists()
    assert "trial is complete" in reproduce(TRIAL).out
    (first,) = read_csv(path)

    shutil.rmtree("runs")
    assert "[1/1] sim_A_B noisy_da seed 1" in reproduce(dataclasses.replace(TRIAL, seeds=2)).err
    assert (read_csv(path)[0], [row["status"] for row in read_csv(path)]) == (first, ["ok", "ok"])

    reproduce(dataclasses.replace(TRIAL, settings=TINY | {"learning_rate": 0.1}), "--out", "other")
    assert [row["settings"] == first["settings"] for row in read_csv(path)] == [False, True]


@pytest.mark.parametrize("name", parts.PARTS)
def test_each_part_can_be_planned_and_its_stored_rows_have_todays_settings(name):
    study = parts.PARTS[name]
    today = {
        (task.name, recipe.name, settings_digest(recipe.settings))
        for task, recipe, _ in variants(study, parse_tasks(study.tasks), lambda text: None)
    }
    stored = Rows(tables.RESULTS / name).by_key.values()
    assert today
    assert {(row["task"], row["method"], row["settings"]) for row in stored} <= today


@pytest.mark.parametrize("name", tables.COMPARISONS)
def test_the_page_has_the_tables_of_the_stored_rows(name):
    page, generated = tables.PAGE.read_text(encoding="utf-8"), tables.block(tables.COMPARISONS[name])
    assert generated
    assert page == with_block(page, name, generated), "run python -m experiments.reproduce.tables"


def test_every_stored_part_is_in_a_table():
    shown = {part for comparison in tables.COMPARISONS.values() for part in comparison.labels}
    assert {path.name for path in tables.RESULTS.iterdir()} <= shown & parts.PARTS.keys()


def test_a_table_pairs_by_seed_and_leaves_out_of_its_mean_a_seed_that_diverged():
    scores = {("old", "a"): [0.5, 0.7, 0.9], ("old", "b"): [0.6, 0.6, 0.6], ("new", "a"): [0.6, 0.8, 1]}
    scores["new", "b"] = [0.7, 0.7, ""]
    lines = [
        f"cpu,{task},{method},,{seed},{'ok' if score else 'diverged by step 5'},{score},1.0"
        for (method, task), by_seed in scores.items()
        for seed, score in enumerate(by_seed)
    ]
    Path("part").mkdir()
    Path("part/results.csv").write_text("\n".join(["device,task,method,variant,seed,status,accuracy,jax", *lines]))
    assert tables.block(tables.Comparison("Trial", {"part": "{method}"}, "old"), Path()).splitlines()[4:] == [
        "| a | 70.00 ± 49.68 | 80.00 ± 49.68 |",
        "| b | 60.00 ± 0.00 | 70.00 ± 0.00 |",
        "| mean | 65.00 ± 24.84 | 70.00 ± 63.53 |",
        "| less old |  | +10.00 ± 0.00 |",
        "| seeds in the mean | 3 | 2 |",
        "",
        "- b new seed 2: diverged by step 5",
    ]

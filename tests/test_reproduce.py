import dataclasses
import runpy
import shutil
from pathlib import Path

import pytest

from experiments.pages import with_block
from experiments.reproduce import claims, figure, parts, sitting, tables
from experiments.reproduce.comparisons import COMPARISONS, RESULTS, Comparison, Contender
from experiments.reproduce.rows import Rows, settings_digest
from jaxfd.datasets.tasks import parse_tasks
from jaxfd.groups import grouped
from jaxfd.io.tables import markdown
from jaxfd.studies.plan import Study, variants
from tests.support import TINY, read_csv

TRIAL = Study(["sim_A_B"], ["noisy_da"], 1, TINY)


@pytest.fixture
def reproduce(monkeypatch, capsys):
    def run(study, *flags):
        monkeypatch.setitem(parts.PARTS, "trial", [study])
        monkeypatch.setattr("sys.argv", ["reproduce", "--only", "trial", "--results", "rows", *flags])
        runpy.run_module("experiments.reproduce", run_name="__main__")
        return capsys.readouterr()

    return run


def test_a_sitting_ends_on_time_and_the_next_needs_only_the_rows(reproduce, monkeypatch):
    path, checks = Path("rows/trial/results.csv"), iter([0, 0, 1])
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


def test_classical_runs_end_on_time_too(reproduce, monkeypatch):
    checks = iter([0, 0, 1])
    monkeypatch.setattr(sitting, "time", type("Clock", (), {"monotonic": lambda: 1e18 * next(checks)}))
    assert "time is up" in reproduce(Study(["sim_A_B"], ["svm"], 3, {"windows_per_class": 8}), "--minutes", "1").out
    assert len(read_csv(Path("rows/trial/results.csv"))) == 1


@pytest.mark.parametrize("name", parts.PARTS)
def test_each_part_can_be_planned_and_its_stored_rows_have_todays_settings(name):
    today = {
        (task.name, recipe.name, settings_digest(recipe.settings))
        for study in parts.PARTS[name]
        for task, recipe, _ in variants(study, parse_tasks(study.tasks), lambda text: None)
    }
    stored = Rows(RESULTS / name).by_key.values()
    assert today
    assert {(row["task"], row["method"], row["settings"]) for row in stored} <= today


def test_the_pages_have_the_tables_and_the_figure_of_the_stored_rows():
    page, again = tables.PAGE.read_text(encoding="utf-8"), "run python -m experiments.reproduce.tables"
    for name, generated in tables.blocks().items():
        assert page == with_block(page, name, generated), again
    assert figure.stamp().encode() in figure.PICTURE.read_bytes(), again


def test_a_method_that_lacks_a_task_has_no_mean_and_is_not_drawn(tmp_path):
    shutil.copytree(RESULTS, tmp_path, dirs_exist_ok=True)
    assert "jda" in figure.panel("mkdcan rivals", tmp_path)
    path = tmp_path / "mkdcan_jda" / "results.csv"
    path.write_text("".join(line for line in path.read_text().splitlines(True) if "cwru_2+3_0" not in line))
    drawn = figure.panel("mkdcan rivals", tmp_path)
    assert "mkdcan" in drawn
    assert "jda" not in drawn
    *_, means, differences, _ = tables.table(COMPARISONS["mkdcan rivals"], tmp_path).rows
    assert means[1] == ""
    assert differences[1].endswith("on 11 of 12 tasks")


@pytest.mark.parametrize(
    ("comparison", "method", "words"),
    [
        ("noisy labels", "order_da", "`order_da` averages"),
        ("noisy labels", "noisy_da", "`noisy_da` has"),
        ("mkdcan rivals", "mkdcan", "MKDCAN averages"),
        ("mkdcan rivals", "jda", "`jda` averages"),
    ],
)
def test_the_readmes_headlines_are_those_of_the_stored_rows(comparison, method, words):
    readme = " ".join(tables.PAGE.with_name("README.md").read_text(encoding="utf-8").split())
    assert f"{words} {COMPARISONS[comparison].contenders()[method].accuracy().mean:.2%}" in readme


def test_every_stored_part_is_in_a_table_and_a_task_has_the_same_recordings_in_all():
    stored = {path.name for path in RESULTS.iterdir()}
    assert stored <= {part for comparison in COMPARISONS.values() for part in comparison.labels} & parts.PARTS.keys()
    # The pretrained weights count as data too.
    rows = [row for part in stored - {"mkdcan_pretrained"} for row in Rows(RESULTS / part).by_key.values()]
    assert all(len({row["data"] for row in own}) == 1 for own in grouped(rows, lambda row: row["task"]).values())


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [([1, 1.1, 0.9], "holds"), ([-1, -1.1, -0.9], "the reverse holds"), ([9, 1, 2], "not shown"), ([9], "not shown")],
)
def test_a_claim_holds_only_if_its_paired_interval_says_so(gains, verdict):
    old = Contender({("a", seed): 0.3 * seed for seed in range(3)})
    new = Contender({("a", seed): 0.3 * seed + gain / 100 for seed, gain in enumerate(gains)})
    assert claims.verdict(new.less(old)) == verdict


def test_a_claim_against_several_is_judged_by_the_least_surely_beaten():
    new, steady, erratic = (
        Contender({("a", seed): score for seed, score in enumerate(scores)})
        for scores in ([0.98, 0.99, 0.98], [0.92, 0.92, 0.91], [0.5, 0.97, 0.8])
    )
    assert claims.hardest_rival(new, {"steady": steady, "erratic": erratic}) == "erratic"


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
    assert markdown(tables.table(Comparison("Trial", {"part": "{method}"}, "old"), Path())).splitlines()[2:] == [
        "|  | a | b | mean | less old | seeds |",
        "| --- | --- | --- | --- | --- | --- |",
        "| new | 80.00 ± 49.68 | 70.00 ± 0.00 | 70.00 ± 63.53 | +10.00 ± 0.00 | 2 |",
        "| old | 70.00 ± 49.68 | 60.00 ± 0.00 | 65.00 ± 24.84 |  | 3 |",
        "",
        "- cpu, jax 1.0",
        "- b new seed 2 diverged",
    ]

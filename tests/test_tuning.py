"""Choosing settings without target labels, and the statistics and tables that come of it."""

import dataclasses
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from matplotlib.colors import to_hex
from sklearn.linear_model import LogisticRegression

import jaxfd as library
from jaxfd.datasets.dataset import DataLocation
from jaxfd.datasets.store import Store
from jaxfd.datasets.tasks import parse_own_tasks, parse_tasks
from jaxfd.io.tables import html, latex
from jaxfd.methods.catalogue import BUILT_IN
from jaxfd.runs import label_free
from jaxfd.runs.folder import RunFolder
from jaxfd.runs.observer import Observer
from jaxfd.studies import charts, selection, significance
from jaxfd.studies.comparison import Comparison
from jaxfd.studies.looks import COLOURS, Looks
from jaxfd.studies.matrix import Matrix
from jaxfd.studies.plan import Study, plan
from jaxfd.studies.results import Results
from jaxfd.studies.study import execute
from jaxfd.studies.summary import summarise
from jaxfd.studies.tuned_tables import scores_table
from jaxfd.training import sweep
from tests.support import TINY, read_csv
from tests.test_report import SETTINGS, runs
from tests.test_study import weights


def test_entropy_and_density_by_hand():
    probs = np.array([[1, 0], [1, 0], [1, 0], [0, 1.0], [0, 1]])
    assert label_free.mean_entropy(np.array([[0.5, 0.5], [1, 0]])) == pytest.approx(np.log(2) / 2)
    assert label_free.soft_neighbourhood_density(probs) == pytest.approx(3 * np.log(2) / 5, abs=1e-6)


@pytest.mark.parametrize(("rows", "dim", "shift"), [(50, 3, 0.5), (900, 40, 9.0), (2, 500, 0.0)])
def test_the_density_ratios_are_scikit_learns(rows, dim, shift):
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(200, dim)), rng.normal(shift, size=(rows, dim))
    pooled = np.concatenate([source, target])
    scaled = (pooled - pooled.mean(0)) / np.sqrt(pooled.var(0).sum())
    fitted = LogisticRegression(class_weight="balanced", tol=1e-9).fit(scaled, np.arange(len(pooled)) >= 200)
    found = np.log(label_free.density_ratios(source, target, pooled))
    np.testing.assert_allclose(found, fitted.decision_function(scaled), atol=2e-3)


def test_embedded_validation_estimates_the_targets_loss():
    """The loss is x^2, whose mean is 1 in the source and 2 in the target."""
    source, unseen, target = np.random.default_rng(0).normal([[[0]], [[0]], [[1]]], 1, (3, 20_000, 1))
    ratios, losses = label_free.density_ratios(source, target[:5000], unseen), unseen[:, 0] ** 2
    np.testing.assert_allclose(np.log(ratios), unseen[:, 0] - 0.5, atol=0.15)
    assert label_free.embedded_risk(losses, ratios) == pytest.approx(2, abs=0.15)
    assert label_free.embedded_risk(losses, np.ones(20_000)) == pytest.approx(losses.mean())


def test_no_score_and_no_choice_depends_on_a_target_label(tmp_path):
    study = Study(["sim_A_B"], ["noisy_da"], 2, TINY, {"adapt_weight": [0.1, 10], "learning_rate": [0.01, 0.1]})
    tasks = parse_tasks(study.tasks)
    corpus = Store(DataLocation()).corpus(tasks[0], {})
    shuffled = iter(np.random.default_rng(0).permutation([recording.label for recording in corpus.of("B")]))
    found = []
    for place, relabel in enumerate((lambda r: r.label, lambda r: next(shuffled), lambda r: "")):
        recordings = [dataclasses.replace(r, label=relabel(r)) if r.domain == "B" else r for r in corpus.recordings]
        planned = plan(study, tasks, lambda *_, r=recordings: dataclasses.replace(corpus, recordings=r), print)
        results = execute(study, planned, RunFolder(tmp_path / str(place)), None, Observer())
        chosen = [one.setting for score in label_free.MEANINGS for one in selection.choices(results, score).values()]
        found.append(([run.label_free for run in results], chosen, weights(tmp_path / str(place))))
    assert found[0] == found[1] == found[2]
    assert len(found[0][1]) == 4
    assert len({scores["dev"] for scores in found[0][0]}) == 8
    assert "chosen by dev" in repr(Results(results, Comparison("dev")))


def test_unseen_source_windows_share_no_sample_with_training():
    tasks = parse_tasks(["sim_A_B"])
    corpus = Store(DataLocation()).corpus(tasks[0], {})
    ramps = [dataclasses.replace(r, signal=np.arange(1000.0)) for r in corpus.recordings]
    for split, count in (("time", 24), ("none", 0)):
        study = Study([], ["cnn"], 1, TINY | {"split": split})
        windows = plan(study, tasks, lambda *_: dataclasses.replace(corpus, recordings=ramps), print)[0].windows()
        assert len(windows.unseen.labels) == count
        assert (windows.unseen.windows.values > windows.sources[0].windows.values.max()).all()


def varied(weight, accuracies, scores, snr_db=2.0, **changes):
    settings = SETTINGS | {"adapt_weight": weight, "snr_db": snr_db}
    records = runs("mkmmd", accuracies, settings=settings, varied=["adapt_weight", "snr_db"], **changes)
    return [
        dataclasses.replace(run, label_free=dict.fromkeys(label_free.MEANINGS, score))
        for run, score in zip(records, scores, strict=True)
    ]


def test_each_score_chooses_in_its_own_direction_and_never_among_conditions():
    results = [
        *varied(0.1, [0.7, 0.8], [1, 2]),
        *varied(1.0, [0.9, 0.9], [0, 4]),
        *varied(10.0, [0.5, 0.5], [5, 5]),
        *varied(1.0, [0.2, 0.2], [9, 9], snr_db=-4.0),
    ]
    chosen = {
        score: [dict(choice.setting)["adapt_weight"] for choice in selection.choices(results, score).values()]
        for score in (*label_free.MEANINGS, "oracle")
    }
    assert chosen == {"dev": [0.1, 1], "entropy": [0.1, 1], "snd": [10, 1], "source": [10, 1], "oracle": [1, 1]}
    table = Results(results, Comparison("dev")).table()
    first = dict(zip(table.header, table.rows[0], strict=True))
    assert (first["chosen by dev"], first["oracle's choice"], first["lost"]) == (
        "adapt_weight=0.1",
        "adapt_weight=1",
        "15.00",
    )
    assert "target's own test labels" in table.notes[1]
    assert [row[1] for row in scores_table(results).rows] == ["15.00", "40.00", "15.00", "40.00"]


def test_a_setting_with_a_failed_seed_cannot_win_and_runs_with_no_scores_are_named():
    lucky = varied(10.0, [1.0, None], [0, 0])
    lucky[1] = dataclasses.replace(lucky[1], status="diverged by step 3", label_free={})
    (choice,) = selection.choices([*varied(1.0, [0.6, 0.6], [1, 1]), *lucky], "dev").values()
    assert choice.setting == (("adapt_weight", 1.0),)
    old = [dataclasses.replace(run, label_free={}) for w in (1.0, 2.0) for run in varied(w, [0.5], [0])]
    assert "mkmmd is left out" in " ".join(Results(old, Comparison("dev")).table().notes)


def test_paired_tests_against_any_reference_are_corrected_within_a_task():
    scores = {"cnn": [0.5, 0.6, 0.55], "dann": [0.80, 0.82, 0.85], "mcc": [0.9, 0.93, 0.94]}
    rows = summarise([run for method in scores for run in runs(method, scores[method])], "dann")
    plain = [scipy.stats.ttest_rel(scores[method], scores["dann"]).pvalue for method in ("cnn", "mcc")]
    assert [row.p_value for row in rows] == pytest.approx([plain[0], None, 2 * plain[1]])


def test_ranks_follow_scipy_and_demsars_table():
    accuracies = np.random.default_rng(0).integers(5, size=(4, 14)) + np.array([[0], [0], [2], [4]])
    ranks = significance.ranked(accuracies)
    assert ranks.friedman_p == pytest.approx(scipy.stats.friedmanchisquare(*accuracies).pvalue)
    assert ranks.critical_difference == pytest.approx(1.25, abs=0.005)
    assert significance.Ranks(np.array([3.2, 1.0, 2.0, 3.8]), 0.01, 1.25).cliques() == [[1, 2], [2, 0], [0, 3]]
    assert significance.ranked(np.ones((3, 2))).cliques() == [[0, 1, 2]]


def wide_results():
    rng, tasks = np.random.default_rng(0), [task.name for task in parse_tasks(["cwru_single"])]
    means = {"cnn": 0.6, "dann": 0.8, "mine": 0.9, "upper_bound": 0.99}
    return [
        run
        for task in tasks
        for method, mean in means.items()
        for run in runs(method, mean + 0.003 * rng.normal(size=3), task=task, sources=[task[5]])
    ]


def test_the_papers_table_has_the_best_competitor_in_bold():
    matrix = Matrix(wide_results(), "cnn")
    table = matrix.table()
    assert (table.header[1], table.header[-1]) == ("cwru 0→1", "mean of 12 cwru")
    assert table.bold == {(2, column) for column in range(1, 14)}
    assert latex(table).count(r"\textbf") == html(table).count("<b>") == 13
    assert [row[:2] for row in matrix.ranks_table().rows] == [["mine", "1.00"], ["dann", "2.00"], ["cnn", "3.00"]]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles_within_the_page():
    matrix = Matrix(wide_results(), "cnn")
    tuned = Results([*varied(0.1, [0.7, 0.8], [1, 2]), *varied(1.0, [0.9, 0.9], [0, 4])], Comparison("dev"))
    body = "".join(
        map(
            latex,
            (matrix.table([r"50% of #1 & \x"]), matrix.ranks_table(), tuned.table(), Results(wide_results()).table()),
        )
    )
    Path("a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    log = subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], capture_output=True, check=True, input=b"").stdout
    assert b"Overfull" not in log
    assert b"too large" not in log


def test_a_method_has_one_colour_in_every_figure():
    assert COLOURS.keys() == BUILT_IN
    assert len(set(COLOURS.values())) == len(COLOURS)
    results = [run for run in wide_results() if run.method != "upper_bound"]
    for some in (results, [run for run in results if run.method != "cnn"]):
        looks = Looks(some)
        ((*_, bars),), ((*_, ranks),) = (
            charts.bars(some, looks),
            charts.critical_difference(Matrix(some, "cnn").ranking(), looks),
        )
        assert (
            to_hex(bars.axes[0].patches[-1].get_facecolor())
            == ranks.axes[0].lines[0].get_color()
            == Looks(results).colours["mine"]
        )


def test_source_only_runs_that_differ_in_their_target_train_once(monkeypatch, tmp_path, capsys):
    steps, advance = [], sweep.Program.advance
    monkeypatch.setattr(sweep.Program, "advance", lambda *given: steps.extend(given[1]) or advance(*given))
    study = Study(["sim_A_B", "sim_A_C", "sim_B_C"], ["cnn"], 1, TINY, {"snr_db": [0, 9], "adapt_weight": [1, 2]})
    results = library.run_study(study, "out")
    assert (len(results), len(steps), len(set(weights(tmp_path / "out").values()))) == (6, 2 * TINY["steps"], 2)
    assert "6/6 runs" in capsys.readouterr().err
    alone = dataclasses.replace(study, tasks=["sim_A_C"], vary={"snr_db": [9]})
    (single,) = library.run_study(alone, "alone", progress=False)
    (shared,) = [run for run in results if run.key == single.key]
    assert (shared.curve, shared.confusion, shared.label_free) == (single.curve, single.confusion, single.label_free)
    assert not capsys.readouterr().err

    frame = results.to_pandas()
    assert list(frame.columns) == list(read_csv(tmp_path / "out/results.csv")[0])
    assert frame["accuracy"].tolist() == [run.accuracy for run in results]
    assert repr(results).startswith("6 runs. Target accuracy")
    assert "<table>" in results._repr_html_()


def test_the_folder_remembers_its_comparison(jaxfd, refused):
    study = Study(["sim_A_B"], ["cnn"], 1, TINY, select="snd")
    library.run_study(study, "out")
    assert library.run_study(dataclasses.replace(study, select=None), "out").comparison.select == "snd"
    assert "no runs of 'dann' for --reference" in refused("report", "out", "--reference", "dann")
    assert "is not among the methods" in refused("noisy-da", "--reference", "dann")
    assert json.loads(Path("out/comparison.json").read_text()) == {"select": "snd", "reference": "cnn"}
    with pytest.raises(library.InputError, match="`select` takes one of"):
        library.run_study(dataclasses.replace(study, select="accuracy"), "out")


def test_a_manifests_groups_take_their_sources_from_its_labelled_domains():
    names = [task.name for task in parse_own_tasks(["single", "manifest_double", "a_b"], ["a", "b"], ["a", "b", "c"])]
    assert names == ["a_b", "a_c", "b_a", "b_c", "a+b_c"]
    with pytest.raises(library.InputError, match="needs a manifest with 3 labelled"):
        parse_own_tasks(["triple"], ["a", "b"], ["a", "b", "c"])

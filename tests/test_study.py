import dataclasses
import json
import shutil
import signal
import subprocess
import sys
import time

import jax
import numpy as np
import pytest
from safetensors.numpy import save_file

from jaxfd.datasets.dataset import DataLocation
from jaxfd.datasets.store import Store
from jaxfd.datasets.tasks import parse_tasks
from jaxfd.errors import JaxfdWarning
from jaxfd.frontends.catalogue import front_end_of
from jaxfd.runs import batch
from jaxfd.runs.folder import RunFolder
from jaxfd.runs.observer import Observer
from jaxfd.runs.recipe import resolve
from jaxfd.studies.plan import Compatibility, Study, plan
from jaxfd.studies.study import planned, run_study
from jaxfd.training import sweep
from tests.children import EAGER_CHECKPOINTS, Child
from tests.support import TINY, TINY_FLAGS, read_csv, write_cwru
from tests.test_nn import made_up_resnet

COMMAND = ("noisy-da", "--task", "sim_A_B", *TINY_FLAGS, "--out", "out")
STUDY = Study(["sim_A_B"], ["noisy_da"], 2, TINY)


def weights(folder):
    return {path.parent.name: path.read_bytes() for path in folder.glob("runs/*/weights.safetensors")}


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.glob("runs/*/*") if path.is_file()}


@pytest.fixture
def programs(monkeypatch):
    """The width of each program that is asked for."""
    widths, real = [], sweep.Program
    monkeypatch.setattr(sweep, "Program", lambda *arguments: widths.append(arguments[1]) or real(*arguments))
    return widths


def test_default_methods_table_and_csv(jaxfd, tmp_path):
    table = jaxfd(*COMMAND, "--seeds", 2)
    assert "time split (simulated data)" in table
    assert "±" in table
    rows = read_csv(tmp_path / "out/results.csv")
    assert list(rows[0]) == [
        "task",
        "method",
        "seed",
        "status",
        "accuracy",
        "macro_f1",
        "steps",
        "train_seconds",
        "compile_seconds",
        *("dev", "snd", "entropy", "source"),
    ]
    assert [(row["method"], row["seed"]) for row in rows] == [(m, s) for m in ("cnn", "noisy_da") for s in "01"]
    assert all(row["status"] == "ok" and row["steps"] == "4" and 0 <= float(row["accuracy"]) <= 1 for row in rows)
    assert all(run.accuracy == run.curve[-1]["accuracy"] for run in RunFolder("out").results())


def test_tasks_seeds_and_varied_values_share_one_program(jaxfd, tmp_path, programs):
    more = "--task", "sim_A_C", "--method", "noisy_da", "mkmmd", "--vary", "label_noise=0.1,0.2"
    jaxfd(*COMMAND, *more, "--seeds", 2, "--width", 8)
    assert programs == [6]
    rows = read_csv(tmp_path / "out/results.csv")
    assert [row["label_noise"] for row in rows] == ["0.0", "0.0", "0.1", "0.1", "0.2", "0.2"] * 2
    assert len(set(weights(tmp_path / "out").values())) == 12


def test_programs_that_compile_side_by_side_train_as_those_in_turn(tmp_path, monkeypatch, programs):
    class Counter(Observer):
        def advanced(self, run, step):
            asked_by_then.append(len(programs))

    study, asked_by_then = dataclasses.replace(STUDY, methods=["cnn", "noisy_da", "tca", "dnn"]), []
    for name, at_once in (("together", 2), ("in_turn", 1)):
        monkeypatch.setattr(sweep, "programs_at_once", lambda at_once=at_once: at_once)
        run_study(study, name, observer=Counter())
    assert asked_by_then[0] == 3  # the two that compile together, and the first again to train it
    assert weights(tmp_path / "together") == weights(tmp_path / "in_turn")


def test_images_keep_what_averaging_would_filter_and_never_share_a_table_with_those_that_did_not(tmp_path):
    slow, fastest = np.sin(np.arange(512) / 9), (-1.0) ** np.arange(512)
    settings = resolve("mkdcan", "cwru", "mkdcan", {"image_size": 32}).settings
    older = {name: value for name, value in settings.items() if name != "image_points"}
    now, then = (front_end_of(one).encoded(np.stack([slow, slow + fastest])) for one in (settings, older))
    assert np.abs(then[0] - then[1]).max() < 0.05 < 1 < np.abs(now[0] - now[1]).max()

    study = Study(["sim_A+B_C"], ["mkdcan"], 1, TINY, paper="mkdcan")
    runs = planned(study, DataLocation())
    earlier = planned(dataclasses.replace(study, methods=["cnn"]), DataLocation())[0].record
    assert Compatibility(study, runs).conflict(earlier) is None
    del earlier.settings["image_points"]
    assert "`image_points` 256, where this command has 512" in Compatibility(study, runs).conflict(earlier)
    as_before = dataclasses.replace(study, settings=TINY | {"image_points": 256})
    assert Compatibility(as_before, runs).conflict(earlier) is None


def test_more_seeds_run_only_the_new_ones_and_other_settings_are_refused(jaxfd, refused, tmp_path):
    jaxfd(*COMMAND, "--seeds", 1)
    before = contents(tmp_path / "out")
    assert "--steps 4, where this command has 6" in refused(*COMMAND, "--steps", 6, "--method", "mkmmd")
    assert contents(tmp_path / "out") == before
    jaxfd(*COMMAND, "--seeds", 2)
    assert before.items() < contents(tmp_path / "out").items()
    assert len(read_csv(tmp_path / "out/results.csv")) == 4


def test_changed_raw_data_is_recorded_and_not_mixed_in(jaxfd, refused, tmp_path):
    write_cwru(tmp_path / "raw")
    command = (
        "noisy-da",
        "--task",
        "cwru_0_3",
        *TINY_FLAGS,
        "--seeds",
        1,
        "--method",
        "cnn",
        "--raw-dir",
        "raw",
        "--out",
        "out",
    )
    assert "105.mat (inner_007, load 0) is a re-saved" in jaxfd(*command)
    write_cwru(tmp_path / "raw", length=3100)
    assert "other raw data" in refused(*command)


def test_a_diverged_run_is_reported_and_harms_no_other(jaxfd, tmp_path):
    varied = (
        "--method",
        "noisy_da",
        "--seeds",
        1,
        "--width",
        2,
        "--clip-norm",
        "inf",
        "--vary",
        "learning_rate=0.01,1e25",
    )
    assert "Not averaged in: sim_A_B noisy_da seed 0: diverged" in jaxfd(*COMMAND, *varied)
    good, bad = read_csv(tmp_path / "out/results.csv")
    assert (good["status"], bad["status"][:8], bad["accuracy"]) == ("ok", "diverged", "")


def test_the_upper_bound_trains_with_the_targets_noise():
    study = Study(["sim_A_B"], ["cnn", "upper_bound"], 1, TINY | {"snr_db": 3})
    corpus = Store(DataLocation()).corpus(parse_tasks(study.tasks)[0], {})
    runs = plan(study, parse_tasks(study.tasks), lambda *_: corpus, print)
    assert [run.trainer.front_end.source_snr_db for run in runs] == [np.inf, 3]


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU repeats its rounding")
def test_kill_9_then_the_same_command_gives_the_same_results(jaxfd, tmp_path):
    command = [*COMMAND, "--method", "noisy_da", "--seeds", "3", "--width", "2", "--steps", "20"]
    jaxfd(*command, "--out", "whole")
    for sign in ("runs/*seed0*/checkpoints/4", "runs/*seed1*/checkpoints/1?*tmp*", "runs/*seed2*/checkpoints/*"):
        child = Child(*command, setup=EAGER_CHECKPOINTS)
        while child.process.is_alive() and not any((tmp_path / "out").glob(sign)):
            time.sleep(0.002)
        child.process.kill()
        assert child.wait()[0] == -signal.SIGKILL
    jaxfd(*command)
    assert weights(tmp_path / "out") == weights(tmp_path / "whole")
    assert [run.curve for run in RunFolder("out").results()] == [run.curve for run in RunFolder("whole").results()]


class Watcher(Observer):
    def __init__(self, stop_at=None):
        self.stop_at, self.steps, self.notes = stop_at, [], []

    def note(self, text):
        self.notes.append(text)

    def advanced(self, run, step):
        self.steps.append(step)
        if step == self.stop_at:
            raise KeyboardInterrupt


@pytest.mark.parametrize("damage", [False, True])
def test_a_checkpoint_is_resumed_unless_it_is_damaged(tmp_path, monkeypatch, damage):
    study, second = dataclasses.replace(STUDY, seeds=1), Watcher()
    run_study(study, "whole")
    monkeypatch.setattr(batch, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run_study(study, "out", observer=Watcher(stop_at=3))
    for path in (tmp_path / "out").glob("runs/*/checkpoints/2/**/*"):
        if damage and path.is_file():
            path.write_bytes(b"damaged")
    run_study(study, "out", observer=second)
    assert (second.steps, len(second.notes)) == (([1, 2, 3, 4], 1) if damage else ([3, 4], 0))
    assert weights(tmp_path / "out") == weights(tmp_path / "whole")


@pytest.mark.parametrize("trouble", [MemoryError(), OSError(5, "Input/output error")])
def test_a_checkpoint_outlives_passing_trouble(monkeypatch, trouble):
    def fail(*_, **__):
        raise trouble

    study, later = dataclasses.replace(STUDY, seeds=1), Watcher()
    monkeypatch.setattr(batch, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run_study(study, "out", observer=Watcher(stop_at=3))
    with monkeypatch.context() as patch, pytest.raises(type(trouble)):
        patch.setattr("orbax.checkpoint.v1.training.Checkpointer.load", fail)
        run_study(study, "out")
    run_study(study, "out", observer=later)
    assert later.steps == [3, 4]


def test_a_copied_run_is_named_and_ignored(jaxfd, tmp_path):
    table = jaxfd(*COMMAND, "--seeds", 2)
    run = min(tmp_path.glob("out/runs/*"))
    shutil.copytree(run, run.with_name(f"{run.name} - Copy"))
    with pytest.warns(JaxfdWarning, match="- Copy is ignored"):
        assert len(RunFolder("out").results()) == 4
    assert jaxfd(*COMMAND, "--seeds", 2) == table


def test_a_setting_that_does_not_apply_is_named():
    watcher = Watcher()
    (run,) = run_study(
        Study(["sim_A_B"], ["cnn"], 1, TINY | {"label_noise": 0.3, "balance": 1}), "out", observer=watcher
    )
    assert watcher.notes == [
        "`label_noise` does not apply to cnn, which always has 0.0",
        "`balance` does not apply to cnn with these settings",
    ]
    assert (run.asked["label_noise"], run.settings["label_noise"]) == (0.3, 0)
    assert not {"image_size", "fifth_bearing", "balance", "spectrum_weight"} & run.settings.keys()


def test_a_classical_methods_options_are_flags(jaxfd, refused):
    command = *COMMAND, "--seeds", 1, "--method", "tca", "bda"
    jaxfd(*command, "--balance", 0.2, "--svm-cost=3", "--tca.ridge", 2, "--vary", "components=2,3")
    found = [
        [run.value(name) for name in ("components", "ridge", "balance", "svm_cost")]
        for run in RunFolder("out").results()
    ]
    assert found == [[2, 2, None, 3], [3, 2, None, 3], [2, 0.1, 0.2, 3], [3, 0.1, 0.2, 3]]
    assert "no setting 'lable_noise': choose from label_noise" in refused(*command, "--lable-noise", 1)
    assert "must be between 0 and 1" in refused(*command, "--balance", 2)


def test_adam_brings_its_own_rate():
    study = Study(["sim_A_B"], ["cnn"], 1, TINY, {"optimiser": ["sgd", "adam", "adamw"]})
    rates = {run.value("optimiser"): run.value("learning_rate") for run in run_study(study, "out")}
    assert rates == {"sgd": 0.018, "adam": 1e-3, "adamw": 1e-3}
    named = dataclasses.replace(study, settings={"learning_rate": 0.1})
    assert named.recipe("sim", "cnn", {"optimiser": "adam"}).settings["learning_rate"] == 0.1


def test_too_little_memory_lowers_the_width_or_names_it(monkeypatch, refused, programs):
    monkeypatch.setattr(sweep, "bytes_free", lambda: 1)
    assert "--width 1" in refused(*COMMAND, "--width", 3)
    assert programs == [3, 1]


def test_a_device_running_out_halves_the_width(monkeypatch):
    real, watcher = sweep.Program, Watcher()

    def program(shapes, width, *more):
        if width > 1:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: out of memory")
        return real(shapes, width, *more)

    monkeypatch.setattr(sweep, "Program", program)
    assert [run.status for run in run_study(STUDY, "out", width=2, observer=watcher)] == ["ok", "ok"]
    assert "`width` is lowered to 1" in watcher.notes[0]


def test_mkdcan_from_a_pretrained_file_with_three_sources(jaxfd, tmp_path, monkeypatch, short_resnet):
    for module in ("resnet", "pretrained"):  # the first stage alone; test_nn has the whole trunk
        monkeypatch.setattr(f"jaxfd.nn.{module}.STAGE_CHANNELS", (64,))
    tensors = made_up_resnet()
    save_file(tensors, tmp_path / "resnet.safetensors")
    flags = *TINY_FLAGS, "--image-size", 32, "--pretrained", "resnet.safetensors", "--seeds", 1, "--split", "bearing"
    assert "bearing split" in jaxfd("mkdcan", "--task", "sim_A+B+C_D", "--method", "mkdcan", *flags, "--out", "out")
    (run,) = RunFolder("out").results()
    assert (run.status, set(run.curve[-1])) == ("ok", {"step", "accuracy", "cross_entropy", "mmd", "disagreement"})
    saved = RunFolder("out").arrays(run, "weights")
    assert "params/classifier2/kernel" in saved
    scale = tensors["bn1.weight"] / np.sqrt(np.square(tensors["bn1.weight"]).mean())
    np.testing.assert_allclose(saved["params/trunk/stem/norm/scale"], scale, atol=0.02)


def test_any_method_runs_on_raw_windows(jaxfd):
    jaxfd(
        "mkdcan",
        "--task",
        "sim_A_B",
        "--network",
        "cnn",
        "--method",
        "mkdcan",
        "maan",
        *TINY_FLAGS,
        "--seeds",
        1,
        "--out",
        "out",
    )
    assert [(run.status, run.settings["encoding"]) for run in RunFolder("out").results()] == [("ok", "raw")] * 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--task", "pu_A_E"], "no task 'pu_A_E'"),
        (["--method", "magic"], "no method 'magic'"),
        (["--seeds", "0"], "--seeds"),
        (["--seeds", "999999999"], "100,000 runs"),
        (["--width", "0"], "--width must be 1 or more"),
        (["--steps", "1.5"], "--steps takes a whole number"),
        (["--snr-db", "nan"], "--snr-db must be between"),
        (["--vary", "lable_noise=1"], "choose from label_noise"),
        (["--vary", "label_noise"], "NAME=A,B"),
        (["--vary", "steps=1,2"], "both set and varied"),
        (["--network", "cnn", "--encoding", "gadf"], "cannot take --encoding gadf"),
        (["--depth", "8"], "--depth 8 pools rows of 64 away"),
        (["--window", "60000"], "leaves no window"),
    ],
)
def test_bad_flags_write_nothing(refused, tmp_path, flags, message):
    assert message in refused(*COMMAND, *flags)
    assert not (tmp_path / "out").exists()


def test_simulated_data_never_stands_in_for_files(refused):
    assert "the default task is simulated" in refused("noisy-da", "--raw-dir", ".")


def test_folders_that_are_foreign_busy_or_newer(refused, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/results.csv").write_text("mine")
    assert "results that jaxfd did not write" in refused(*COMMAND)
    assert (tmp_path / "out/results.csv").read_text() == "mine"
    with RunFolder("busy").claimed():
        assert "another command is writing" in refused(*COMMAND, "--out", "busy")
    (tmp_path / "busy/jaxfd.json").write_text(json.dumps({"format": 99}))
    assert "upgrade" in refused(*COMMAND, "--out", "busy")


def test_help_loads_no_heavy_library():
    program = "import sys, jaxfd.cli.main; assert not {'jax', 'numpy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)

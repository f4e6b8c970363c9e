import csv
import dataclasses
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import scipy.signal
from scipy.io import wavfile

import jaxfd as library
from jaxfd.cli.main import main
from jaxfd.datasets.builtin.sim import CONDITIONS, RATE, simulate
from jaxfd.diagnosis import model as model_module
from jaxfd.diagnosis.export import export
from jaxfd.errors import InputError
from jaxfd.runs import batch
from jaxfd.runs.folder import RunFolder
from tests.support import TINY, TINY_FLAGS, as_flags, read_csv

SMALL = TINY | {
    "window": 256,
    "windows_per_class": 100,
    "encoding": "spectrum",
    "steps": 200,
    "batch": 16,
    "adapt_batch": 16,
}
LABELS = {"healthy": "<b>$fine$ a_b%", "outer_race": "=1+1"}


def signal(label, condition="A", take=0):
    return simulate(label, CONDITIONS[condition], seconds=1, take=take)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """Four labelled and two unlabelled CSV recordings, and a fit to them in `model`."""
    folder, rows = tmp_path_factory.mktemp("my pumps é"), ["path,label,sample_rate"]
    for label, name in LABELS.items():
        for take, (condition, given) in enumerate([("A", name), ("A", name), ("C", "")]):
            np.savetxt(folder / f"{label}{take}.csv", signal(label, condition, take))
            rows.append(f"{label}{take}.csv,{given},{RATE}")
    (folder / "list.csv").write_text("\n".join(rows))
    main(["fit", str(folder / "list.csv"), "--out", str(folder / "model"), "--seeds", "2", *as_flags(SMALL)])
    return folder


@pytest.fixture(scope="module")
def model(fitted):
    return library.load(fitted / "model")


def test_predict_in_a_new_process_repeats_the_fit(fitted):
    command = "predict", "model", "healthy2.csv", "outer_race2.csv", "--sample-rate", str(RATE), "--format", "csv"
    printed = subprocess.run(
        [sys.executable, "-m", "jaxfd", *command], cwd=fitted, capture_output=True, check=True
    ).stdout
    rows = list(csv.DictReader(io.StringIO(printed.decode())))
    assert rows == read_csv(fitted / "model/verdicts.csv")
    assert list(rows[0])[:4] == ["path", "prediction", "confidence", "status"]
    assert [(row["prediction"], row["status"]) for row in rows] == [(LABELS["healthy"], "ok"), ("'=1+1", "ok")]
    page = (fitted / "model/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$fine$ a_b%" in page
    assert "<b>" not in page


def test_a_verdict_ignores_the_other_files_even_bad_ones(fitted, jaxfd, capsys):
    flags = "--sample-rate", RATE, "--format", "json"
    alone = json.loads(jaxfd("predict", fitted / "model", fitted / "outer_race2.csv", *flags))
    with pytest.raises(SystemExit):
        jaxfd("predict", fitted / "model", fitted / "healthy0.csv", "missing.csv", fitted / "outer_race2.csv", *flags)
    _, bad, together = json.loads(capsys.readouterr().out)
    assert [together] == alone
    assert bad["status"] == "error: missing.csv is not a file"


def test_rate_amplitude_and_offset_do_not_change_the_verdict(model, tmp_path):
    original = signal("outer_race", take=5)
    wavfile.write(tmp_path / "fast.wav", 4 * RATE, np.int16(3000 * scipy.signal.resample_poly(original, 4, 1)))
    expected = model.predict(original, RATE)
    for verdict in (model.predict_file(tmp_path / "fast.wav"), model.predict(1e-4 * np.float64(original) + 1e4, RATE)):
        assert (verdict.prediction, verdict.status, verdict.windows) == ("=1+1", "ok", expected.windows)
        assert verdict.confidence == pytest.approx(expected.confidence, abs=0.03)


def test_strange_recordings_are_unsure(model, fitted, jaxfd):
    noise, fault = np.random.default_rng(0).normal(size=RATE), signal("outer_race", take=5)
    strange = {
        "dead": np.zeros(RATE),
        "dead: the": np.r_[fault[:5000], np.zeros(7000)],
        "clipped": fault.clip(-2 * fault.std(), 2 * fault.std()),
        "plain noise": noise,
        "unfamiliar": np.diff(noise, 3),
    }
    for reason, values in strange.items():
        assert model.predict(values, RATE).status.startswith(f"unsure: {reason}")
    np.save("noise.npy", noise)
    assert jaxfd("predict", fitted / "model", "noise.npy", "--sample-rate", RATE).splitlines()[4].split()[1] == "unsure"
    with pytest.raises(InputError, match="shorter than one window"):
        model.predict(noise[:100], RATE)


def test_an_undecided_model_is_unsure(model):
    blank = [{name: 0 * array for name, array in weights.items()} for weights in model.weights]
    verdict = dataclasses.replace(model, weights=blank).predict(signal("healthy"), RATE)
    assert (verdict.status[:19], verdict.confidence, verdict.window_agreement) == ("unsure: no majority", 0.5, 1)


def test_save_load_damage_and_newer_formats(model, monkeypatch):
    model.save("copy")
    values, path = signal("healthy"), Path("copy/model.safetensors")
    np.testing.assert_array_equal(library.load("copy").probabilities(values, RATE), model.probabilities(values, RATE))
    whole = path.read_bytes()
    for damaged in (whole[:-100], whole[:-4] + b"\xff" * 4):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            library.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(model_module, "FORMAT_VERSION", 99)
        model.save(path)
    with pytest.raises(InputError, match="upgrade"):
        library.load(path)


def assert_export_agrees(model, path):
    function, about = (
        jax.export.deserialize(bytearray(path.read_bytes())),
        json.loads(Path(f"{path}.json").read_bytes()),
    )
    assert about["classes"] == model.classes
    for rows in (1, 5):
        values = signal("outer_race")[: rows * about["window"]]
        np.testing.assert_allclose(
            function.call(values.reshape(rows, -1)), model.probabilities(values, RATE), atol=1e-3
        )


def test_export_has_a_free_batch_size(model, fitted, jaxfd):
    jaxfd("export", fitted / "model")
    assert_export_agrees(model, fitted / "model/model.jax")


def test_export_of_an_image_network(short_resnet):
    small = TINY | {"image_size": 16, "steps": 1}
    signals, labels = [signal(label) for label in LABELS], list(LABELS)
    model = library.fit(signals, labels, RATE, target=[signal("ball")], method="mkdcan", seeds=1, **small)
    export(model, "resnet.jax")
    assert_export_agrees(model, Path("resnet.jax"))
    program = jax.export.deserialize(bytearray(Path("resnet.jax").read_bytes())).mlir_module()
    assert program.count("= stablehlo.convolution") == 3 * (5 + 3)  # the trunk's and the branch's, for each platform
    assert "optimization_barrier" not in program


def test_arrays_with_no_target_give_a_plain_classifier():
    model = library.fit([signal(label) for label in LABELS], [0, 1], RATE, seeds=1, **SMALL)
    assert (model.record.method, model.predict(signal("outer_race", take=1), RATE).prediction) == ("cnn", "1")
    with pytest.raises(InputError, match="labels must have 1 values"):
        library.fit([signal("ball")], [0, 1], RATE)


def test_a_fit_writes_no_file(monkeypatch):
    monkeypatch.setattr(batch, "CHECKPOINT_SECONDS", 0)
    for writer in ("tempfile.mkdtemp", "os.fsync", "jaxfd.training.checkpoints.save"):
        monkeypatch.setattr(writer, lambda *_, writer=writer, **__: pytest.fail(f"{writer} was called"))
    library.fit([signal(label) for label in LABELS], [0, 1], RATE, seeds=1, **SMALL)
    assert not any(Path().iterdir())


def test_each_channel_of_a_recording_gives_windows():
    def fit(signals, labels):
        return library.fit(signals, labels, RATE, seeds=1, **SMALL).weights

    pairs = [[signal(label, take=take) for take in (0, 1)] for label in LABELS]
    together = fit([np.column_stack(pair) for pair in pairs], [0, 1])
    jax.tree.map(np.testing.assert_array_equal, together, fit([*pairs[0], *pairs[1]], [0, 0, 1, 1]))
    with pytest.raises(InputError, match=r"\[time, channels\], not \(2, 12000\)"):
        fit([np.stack(pair) for pair in pairs], [0, 1])


def test_any_run_of_a_study_loads_as_a_model():
    results = library.run_study(library.Study(["sim_A_C"], ["cnn", "jda"], 1, SMALL), "out")
    for run in results:
        assert library.load(RunFolder("out").place(run)).predict(signal("ball", "C"), RATE).prediction == "ball"
    with pytest.raises(InputError, match="several kinds"):
        library.load("out")


def write_domains(target_labels=None):
    rows = ["path,label,domain"]
    for domain, rate in (("A", RATE), ("B", 2 * RATE), ("C", RATE)):
        for place, label in enumerate(LABELS):
            wavfile.write(f"{domain}{place}.wav", rate, scipy.signal.resample_poly(signal(label, domain), rate, RATE))
            rows.append(
                f"{domain}{place}.wav,{target_labels[place] if target_labels and domain == 'C' else label},{domain}"
            )
    Path("list.csv").write_text("\n".join(rows))


def test_target_labels_only_score(refused):
    from jaxfd.diagnosis.folder import fit_manifest

    found = []
    for out, labels in enumerate((None, ["outer_race", "something new"], ["", ""])):
        write_domains(labels)
        found.append(
            fit_manifest(library.Access(manifest=Path("list.csv")), str(out), "c", "maan", 1, TINY | {"network": "cnn"})
        )
    for model, verdicts in found:
        assert (model.record.task, model.sample_rate, verdicts) == ("A+B_C", RATE, found[0][1])
        jax.tree.map(np.testing.assert_array_equal, model.weights, found[0][0].weights)
    assert [model.record.accuracy is None for model, _ in found] == [False, False, True]
    assert "the recordings have A, B, C" in refused("fit", "list.csv", "--target", "D", "--out", "out")


def test_a_manifest_feeds_a_study(jaxfd, refused):
    write_domains()
    assert "6 recordings are ready" in jaxfd("prepare", "manifest", "list.csv")
    assert "A+B_C" in jaxfd(
        "noisy-da", "--manifest", "list.csv", "--task", "A+B_C", *TINY_FLAGS, "--seeds", 1, "--out", "out"
    )
    study = library.Study(["A+B_C"], ["cnn"], 1, TINY)
    assert library.run_study(study, "out", library.Access(manifest="list.csv"))[0].status == "ok"
    assert "the manifest has A, B, C" in refused("noisy-da", "--manifest", "list.csv", "--task", "A_D")


def test_class_folders_in_place_of_a_manifest(tmp_path):
    from jaxfd.diagnosis.folder import fit_manifest

    for name, label in (("good", "healthy"), ("bad", "ball"), ("Unlabelled", "outer_race")):
        (tmp_path / "files" / name).mkdir(parents=True)
        np.save(tmp_path / "files" / name / "x.npy", signal(label))
    model, (verdict,) = fit_manifest(
        library.Access(manifest=tmp_path / "files", sample_rate=RATE), "out", None, "tca", 1
    )
    assert (model.classes, verdict.path) == (["bad", "good"], "Unlabelled/x.npy")


def test_all_bad_input_is_reported_together_before_training(refused, tmp_path):
    good = signal("ball")
    files = {"good": good, "copy": good, "nan": np.r_[good, np.nan], "flat": np.ones(5000), "short": good[:50]}
    for name, values in files.items():
        np.save(f"{name}.npy", values)
    Path("junk.mat").write_text("junk")
    rows = ["good.npy,a", "copy.npy,b", "nan.npy,a", "flat.npy,a", "short.npy,a", "junk.mat,a", "gone.npy,a"]
    Path("list.csv").write_text("\n".join(["path,label", *rows]))
    message = refused("fit", "list.csv", "--sample-rate", RATE, "--out", "out")
    causes = (
        "under another label",
        "sample 12001 is nan",
        "is flat",
        "shorter than one window",
        "not a .mat file",
        "not a file",
    )
    for row, cause in enumerate(causes, start=3):
        assert any(f"list.csv row {row}:" in line and cause in line for line in message.splitlines())
    Path("list.csv").write_text("path,label\ngood.npy,a\n")
    assert "have only a" in refused("fit", "list.csv", "--sample-rate", RATE, "--out", "out")
    assert not (tmp_path / "out").exists()


def test_real_recordings_from_another_machine_are_unsure(model, real_data):
    verdict = model.predict_file(real_data / "cwru/105.mat", 12_000, "X105_DE_time")
    # The classes nearly tie, and the reason depends on which of them rounding favours.
    assert re.match(r"unsure: (rhythm: a line at 16[12] Hz that no class has|unfamiliar: its spectrum)", verdict.status)
